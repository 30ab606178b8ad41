"""Looking through JSON values that may hold megabytes of text, without encoding or copying them."""

import hashlib
from collections.abc import Collection
from typing import Any, AnyStr

LARGE = 2**18
_SEQUENCES = (list, tuple)


def leaves(value: Any) -> list[Any]:
    """The keys and the plain values at any depth."""
    found, waiting = [], [value]
    for each in waiting:
        if isinstance(each, str):
            found.append(each)
        elif isinstance(each, dict):
            waiting += each
            waiting += each.values()
        elif isinstance(each, _SEQUENCES):
            waiting += each
        else:
            found.append(each)
    return found


def texts(value: Any) -> list[str]:
    """All that a value says, to search in: each large text as it is, and the other leaves as lines of one."""
    every = list(map(str, leaves(value)))
    large = [each for each in every if len(each) >= LARGE]
    return ["\n".join([each for each in every if len(each) < LARGE] if large else every), *large]


def holds_any(text: AnyStr, parts: Collection[AnyStr]) -> bool:
    if len(text) < LARGE:
        return any(map(text.__contains__, parts))
    size = LARGE + max(map(len, parts), default=0)
    pieces = (text[start : start + size] for start in range(0, len(text), LARGE))
    # One character is missed far sooner than several, and most pieces lack one of a part's.
    return any(all(each in piece for each in part) and part in piece for piece in pieces for part in parts)


def digest(text: str) -> str:
    """The SHA-256 of a text in UTF-8."""
    total = hashlib.sha256()
    for start in range(0, len(text), LARGE):
        total.update(text[start : start + LARGE].encode("utf-8", "surrogatepass"))
    return total.hexdigest()
