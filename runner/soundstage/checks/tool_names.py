"""Frameworks put a server's name before its tools: `mcp__world__refund`, `world.refund`, `world_refund`."""

import re
from collections.abc import Container

_NAMESPACE = re.compile(r".*(?:__|[.:/])(?=.)")
_SEPARATOR = re.compile(r"[-_.:/]")


def without_namespace(name: str) -> str:
    """The name without a prefix that can be nothing else, unlike one that ends in `_` or `-`."""
    found = _NAMESPACE.match(name)
    return name[found.end() :] if found else name


def bare_name(name: str, known: Container[str]) -> str:
    """The longest known name that `name` ends with after a separator, or else `name` itself."""
    if name in known:
        return name
    endings = (name[found.end() :] for found in _SEPARATOR.finditer(name))
    return next((ending for ending in endings if ending in known), name)
