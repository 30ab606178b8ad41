"""How a service spelt its JSON. An agent may hand the raw text to its model, so replay spells it alike."""

import json
import re
from itertools import product
from typing import Any

from soundstage.wire.values import Json

_DEFAULT: Json = {"spaced": False, "indent": "", "ascii": True, "end": ""}
_INDENT = re.compile(r"[\[{]\n([ \t]+)")


def styled(value: Any, style: Json) -> str:
    style = _DEFAULT | style
    comma = ", " if style["spaced"] and not style["indent"] else ","
    separators = (comma, ": " if style["spaced"] else ":")
    text = json.dumps(
        value, indent=style["indent"] or None, separators=separators, ensure_ascii=style["ascii"]
    )
    return text + str(style["end"])


def style_of(text: str, value: Any) -> Json | None:
    """The settings, beyond the defaults, that write `value` as `text`. None when there are none."""
    indent = _INDENT.match(text)
    seen = {"indent": indent[1] if indent else "", "end": text[len(text.rstrip()) :]}
    for spaced, escaped in product((False, True), (True, False)):
        style = seen | {"spaced": spaced, "ascii": escaped}
        if styled(value, style) == text:
            return {name: style[name] for name in _DEFAULT if style[name] != _DEFAULT[name]}
    return None


def is_style(style: Json) -> bool:
    return all(name in _DEFAULT and type(item) is type(_DEFAULT[name]) for name, item in style.items())
