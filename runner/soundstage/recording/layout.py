"""JSON laid out for review: indented, but with short values, vectors and stream events on one line each."""

import json
from typing import Any

_WIDTH = 110


def laid_out(value: Any, indent: str = "", label: str = "") -> str:
    line = _line(value)
    fits = len(indent) + len(label) + len(line) <= _WIDTH
    if not value or fits or not isinstance(value, dict | list) or _is_vector(value):
        return line
    inner = indent + "  "
    if isinstance(value, dict):
        labelled = ((f"{_line(name)}: ", item) for name, item in value.items())
        rows, ends = [name + laid_out(item, inner, name) for name, item in labelled], "{}"
    elif label in ('"events": ', '"lines": '):
        rows, ends = [_line(item) for item in value], "[]"
    else:
        rows, ends = [laid_out(item, inner) for item in value], "[]"
    return f"{ends[0]}\n{inner}" + f",\n{inner}".join(rows) + f"\n{indent}{ends[1]}"


def _line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _is_vector(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, int | float) for item in value)
