"""Our own records and plans as JSON."""

import dataclasses
from functools import partial
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from soundstage.core.record import Check, TrialRecord

_CHECK_FLAGS = ("undecided", "harm")
_dump = partial(to_json, exclude_none=True, inf_nan_mode="strings", fallback=repr)


def encode(value: Any, indent: int | None = None) -> bytes:
    """Valid UTF-8 JSON for a dataclass, whatever an agent or a tool put inside it."""
    unset = {"checks": dict(enumerate(map(_unset, value.checks)))} if isinstance(value, TrialRecord) else None
    try:
        return _dump(value, indent=indent, exclude=unset)
    except (PydanticSerializationError, ValueError):
        return _dump(encodable(value), indent=indent, exclude=unset)


def _unset(check: Check) -> set[str]:
    """A check's flags are stored only when they are true."""
    return {name for name in _CHECK_FLAGS if not getattr(check, name)}


def encodable(value: Any, depth: int = 0) -> Any:
    """Spell out lone surrogates and raw bytes, and cut off what is circular or too deep."""
    if depth > 60:
        return "…"
    if isinstance(value, str):
        return value.encode("utf-8", "backslashreplace").decode()
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if dataclasses.is_dataclass(value):
        fields = ((each.name, getattr(value, each.name)) for each in dataclasses.fields(value))
        return {name: encodable(item, depth + 1) for name, item in fields if item is not None}
    if isinstance(value, dict):
        return {encodable(str(key)): encodable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [encodable(item, depth + 1) for item in value]
    return value
