"""When two requests are the same request."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

from soundstage.system.patterns import substitute

IGNORED = "[IGNORED]"

_WHOLE_FLOAT = re.compile(r"\.0\b|e\+")
_encode = json.JSONEncoder(sort_keys=True).encode


def comparable(value: Any, ignore: Sequence[str] = ()) -> Any:
    """A JSON value with its volatile text masked, and 15.0 written as 15."""
    if isinstance(value, str):
        for pattern in ignore:
            value = substitute(pattern, IGNORED, value)
        return value
    if isinstance(value, dict):
        # A rule for dates must not hide a change of model, whose name often ends in one.
        return {name: comparable(item, () if name == "model" else ignore) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [comparable(item, ignore) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def key(value: Any, ignore: Sequence[str] = ()) -> bytes:
    """A hash of a JSON value as `comparable` gives it, in which key order and spacing do not count."""
    text = "" if ignore else _encode(value)
    # Most requests have no whole number written as a float, and so need no walk.
    if ignore or _WHOLE_FLOAT.search(text):
        text = _encode(comparable(value, ignore))
    return hashlib.sha256(text.encode()).digest()
