"""Changing one JSON value inside a file. Changed bytes alone seldom get past a JSON parser."""

import json
import re
from collections.abc import Iterator
from random import Random
from typing import Any

_ODD: list[Any] = [
    *(None, True, 0, -1, 1.5, 10**30, float("inf"), float("nan")),
    *("", " ", "\ud800", "\0", "\u2028", "{{ 1 }}", "<<", "{", '{"a": 1}', "[DONE]", "\r\n---\n"),
    *([], [None], [[]], [{}], ["x"], {}, {"": None}, {"type": []}, {"role": {}}, {"name": 1}),
]
_OPENING = re.compile(r"^(?:data: ?)?(?=[{\[])", re.MULTILINE)


def mutated(data: bytes, chance: Random) -> bytes:
    """`data` with a value removed, made odd, or replaced by another. As it was, if it holds no JSON."""
    text = data.decode(errors="replace")
    try:
        start = chance.choice([found.end() for found in _OPENING.finditer(text)])
        document, end = json.JSONDecoder().raw_decode(text, start)
        places = list(_places(document))
        (holder, key), (other, its_key) = chance.choice(places), chance.choice(places)
    except (ValueError, IndexError, RecursionError):
        return data
    if (roll := chance.random()) < 0.15:
        del holder[key]
    else:
        holder[key] = chance.choice(_ODD) if roll < 0.75 else json.loads(json.dumps(other[its_key]))
    return (text[:start] + json.dumps(document) + text[end:]).encode()


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
