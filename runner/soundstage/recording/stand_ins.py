"""The marks that a fixture holds for made-up values, and the stand-ins that they are read as.

A stand-in has its value's shape, so a fixture that has been read is plain data: its JSON still parses.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from soundstage.core.large_text import holds_any, texts

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"

# By kind, narrowest first: the shape of a value, and how its stand-in starts.
_KINDS = {
    "uuid": (re.compile(UUID), "5d57a6e0-0000-4000-8000-0000000"),
    "number": (re.compile(r"[0-9]+"), "85757310462"),
    "hex": (re.compile(r"[0-9a-fA-F]{8,}"), "5d57a6e0c0de000000000000000"),
    "id": (re.compile(r"(?!(?:undefined|None|null|NaN|nil)$)[A-Za-z0-9_-]+"), "MadeUpValue"),
}
_KIND_OF = {start: kind for kind, (_, start) in _KINDS.items()}
_STAND_IN = re.compile(f"({'|'.join(_KIND_OF)})([0-9]{{5}})")
_MARK = re.compile(r"\{\{soundstage:(uuid|number|hex|id)-(\d{1,5})\}\}")
_INTEGER_MARK = re.compile(r'"\{\{soundstage:integer-(\d{1,5})\}\}"')


def common_kind(first: str, second: str) -> str | None:
    """The narrowest kind that both values are of."""
    return next((kind for kind in _KINDS if is_of_kind(first, kind) and is_of_kind(second, kind)), None)


def is_of_kind(value: str, kind: str) -> bool:
    return bool(_KINDS[kind][0].fullmatch(value))


def stand_in(kind: str, number: int | str) -> str:
    return f"{_KINDS[kind][1]}{int(number):05}"


def stand_in_kind(value: str) -> str | None:
    """The kind of a stand-in, and None for any other value."""
    found = _STAND_IN.fullmatch(value)
    return _KIND_OF[found[1]] if found else None


def has_stand_in(text: str) -> bool:
    return holds_any(text, _KIND_OF)


def around_stand_ins(change: Callable[[Any], Any], value: Any) -> Any:
    """Apply a change to a JSON value but not to its stand-ins, which may look like a secret."""
    if not any(map(has_stand_in, texts(value))):
        return change(value)
    return json.loads(with_stand_ins(json.dumps(change(with_marks(value)))))


def with_marks(value: Any) -> Any:
    """A copy of a JSON value with a mark for each stand-in."""
    if isinstance(value, str):
        if not has_stand_in(value):
            return value
        return _STAND_IN.sub(lambda found: _mark(_KIND_OF[found[1]], found[2]), value)
    if isinstance(value, dict):
        return {with_marks(name): with_marks(item) for name, item in value.items()}
    if isinstance(value, list):
        return [with_marks(item) for item in value]
    found = _STAND_IN.fullmatch(str(value)) if type(value) is int else None
    return _mark("integer", found[2]) if found else value


def _mark(kind: str, number: str) -> str:
    return f"{{{{soundstage:{kind}-{int(number)}}}}}"


def with_stand_ins(json_text: str) -> str:
    """A fixture's text with a stand-in for each mark."""
    json_text = _INTEGER_MARK.sub(lambda found: stand_in("number", found[1]), json_text)
    return _MARK.sub(lambda found: stand_in(found[1], found[2]), json_text)
