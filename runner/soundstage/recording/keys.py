"""When two requests are the same request."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from soundstage.system.patterns import substitute

IGNORED = "[IGNORED]"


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


def key(value: Any) -> bytes:
    """A hash of a JSON value in which key order and spacing do not count."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()
