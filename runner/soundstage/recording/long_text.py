"""Stores long text line by line, so that an edit changes one line. Repeated lines are stored once."""

import re
from itertools import count
from typing import Any

from soundstage.recording.diff import common_ends
from soundstage.recording.scrub import MARK
from soundstage.wire.values import Json

TEXT_KEY = "soundstage:text "
MAX_CHARACTERS = 500_000_000

_LONG = 160
_WORTH_SHARING = 80
# A line is cut where it ends, also inside JSON text. One that is still long is cut again, and again.
# Each cut has what a piece ends with, the characters that this starts with, and how many must come before.
_CUTS = (
    (re.compile(r"\n"), "\n", 0),
    (re.compile(r"\\n|[.!?](?= )|[。！？]"), "\\.!?。！？", 0),
    (re.compile(r"[,; ，]"), ",; ，", 80),
)
_REFERENCE = re.compile(re.escape(MARK) + r"text (\d+\.\d+)(?:\[(\d{1,9})?:(-\d{1,9})?\])?\}\}")


def _lines(text: str, level: int = 0) -> list[str]:
    if len(text) <= _LONG or level == len(_CUTS):
        return [text]
    end, signs, shortest = _CUTS[level]
    if all(text.find(each, shortest) < 0 for each in signs):
        return _lines(text, level + 1)  # `find` gets through base64 far sooner than a pattern does.
    lines, start = [], 0
    while start < len(text):
        stop = found.end() if (found := end.search(text, start + shortest)) else len(text)
        lines += _lines(text[start:stop], level + 1)
        start = stop
    return lines


class TextSplitter:
    """Takes exchanges in the file's order. A text refers only to those of earlier exchanges."""

    def __init__(self) -> None:
        self._by_end: dict[str, tuple[str, list[str]]] = {}
        """The latest text with this first or last line, and its name."""

    def split(self, number: int, exchange: Json) -> Any:
        names = (f"{number}.{each}" for each in count(1))
        by_end = {}

        def stored(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: stored(item) for name, item in value.items()}
            if isinstance(value, list):
                return [stored(item) for item in value]
            if not isinstance(value, str) or len(lines := _lines(value)) == 1:
                return value
            name = next(names)
            by_end[lines[0]] = by_end[lines[-1]] = name, lines
            return {TEXT_KEY + name: self._shared(lines)}

        result = stored(exchange)
        self._by_end |= by_end
        return result

    def _shared(self, lines: list[str]) -> list[str]:
        """References count from the far end, so they stay as they are when a shared line is added."""
        before, after = [], []
        name, earlier = self._by_end.get(lines[0], ("", []))
        if same := _shared_start(earlier, lines):
            left = len(earlier) - same
            before, lines = [f"{MARK}text {name}{f'[:-{left}]' if left else ''}}}}}"], lines[same:]
        name, earlier = self._by_end.get(lines[-1] if lines else "", ("", []))
        if same := _shared_start(earlier[::-1], lines[::-1]):
            after, lines = [f"{MARK}text {name}[{len(earlier) - same}:]}}}}"], lines[:-same]
        return before + lines + after


def _shared_start(earlier: list[str], lines: list[str]) -> int:
    same = common_ends(earlier, lines)[0]
    return same if sum(map(len, lines[:same])) >= _WORTH_SHARING else 0


class TextJoiner:
    """Takes a file's objects as they are parsed. Raises `ValueError` for a text that cannot be read."""

    def __init__(self) -> None:
        self._texts: dict[str, list[str]] = {}
        self._size = 0

    def join(self, stored: Json) -> Any:
        if len(stored) != 1 or not (key := next(iter(stored))).startswith(TEXT_KEY):
            return stored
        if not isinstance(stored[key], list) or set(map(type, stored[key])) - {str}:
            raise ValueError(f"`{key}` is not a list of lines")
        lines = stored[key]
        if MARK in (text := "".join(lines)):
            lines = [line for each in lines for line in self._expanded(each)]
            text = "".join(lines)
        self._texts[key.removeprefix(TEXT_KEY)] = lines
        return text

    def _expanded(self, line: str) -> list[str]:
        if not (found := _REFERENCE.fullmatch(line)):
            return [line]
        if found[1] not in self._texts:
            raise ValueError(f"it refers to text {found[1]}, which does not come before it")
        lines = self._texts[found[1]][int(found[2] or 0) : int(found[3] or 0) or None]
        self._size += sum(map(len, lines)) + 8 * len(lines)
        if self._size > MAX_CHARACTERS:
            raise ValueError(f"its texts add up to more than {MAX_CHARACTERS:,} characters")
        return lines
