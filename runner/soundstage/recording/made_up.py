"""Pairs the values that an agent makes up in one trial, such as a ticket's id, with the recorded ones."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from soundstage.recording.diff import common_ends
from soundstage.recording.stand_ins import (
    UUID,
    common_kind,
    has_stand_in,
    is_of_kind,
    stand_in_kind,
    with_marks,
)
from soundstage.system.files import read_text

_SHORTEST = 4
_LONG = 16

# Splits text into words, at the odd places, and what is between them. Escapes are no part of a word.
_WORD = re.compile(rf"(\\[nrt]|\\u[0-9a-fA-F]{{4}}|%[0-9A-F]{{2}}|{UUID}|(?:(?!{UUID})[A-Za-z0-9_-])+)")
_SEGMENT = re.compile(r"([-_])")
_NAME = re.compile(r"[A-Za-z0-9_-]{4,}")
_PLAIN_WORD = re.compile(r"[A-Z]?[a-z_-]+")
_STARTS = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\\u[0-9a-fA-F]{4}))"
_DIGIT = re.compile("[0-9]")


class Replacements:
    """Replaces values where they stand whole: in text, in keys, and as JSON integers."""

    def __init__(self, table: Mapping[str, str]) -> None:
        self.table = table

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        # Any UUID is matched, so that a part of one is not taken for a value.
        return re.compile("|".join([*map(_whole, sorted(self.table, key=len, reverse=True)), UUID]))

    def text(self, text: str) -> str:
        if not any(value in text for value in self.table):
            return text
        return self._pattern.sub(lambda found: self.table.get(found[0], found[0]), text)

    def value(self, value: Any) -> Any:
        """A JSON value with the replacements. It may be the same object, so do not change it."""
        if not self.table:
            return value
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.value(name): self.value(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        new = self.table.get(str(value), "") if type(value) is int else ""
        return int(new) if new.isdecimal() else value


def _whole(value: str) -> str:
    if len(value) >= 2 * _LONG:
        return re.escape(value)
    return f"{_STARTS}(?!{UUID}){re.escape(value)}(?![A-Za-z0-9])"


def _holds(text: str, value: str) -> bool:
    return value in text and bool(re.search(_whole(value), text))


class MadeUpValues:
    """One trial's pairs, which all its sources share.

    A stand-in in a fixture takes the value that is first found in its place. While learning, so does any
    recorded value that looks made up. A value that the scenario or the fixture holds was not made up.
    """

    def __init__(self, scenario: Callable[[], Any] = dict) -> None:
        self.learned: dict[str, str] | None = None
        """Set it to learn. It is given each pair."""
        self.actual = Replacements({})
        """From each recorded value to this trial's."""
        self.recorded = Replacements({})
        """The other way."""
        self._scenario = scenario
        self._unread: list[Path] = []
        self._fixture_text = ""
        self._replayed: list[Any] = []

    def note_fixture(self, path: Path) -> None:
        self._unread.append(path)

    def note_replayed(self, request: Any, answer: Any) -> None:
        """A recorded value that this trial has sent or been given is one that did not change."""
        self._replayed.append((request, answer))

    def new_pairs(self, recorded: Any, asked: Any) -> dict[str, str]:
        """The recorded values in whose place a request has newly made-up ones. The rest may differ too."""
        pairs: dict[str, str] = {}
        for old, new in _differing_texts(recorded, asked):
            if self.learned is None and not has_stand_in(old):
                continue
            old_words, new_words = _WORD.split(old), _WORD.split(new)
            # From both ends, since something else may differ in between.
            for step in (1, -1):
                for before, after in zip(old_words[::step], new_words[::step], strict=False):
                    if before != after:
                        if not (pair := self._pair(before, after, asked)):
                            break
                        pairs.setdefault(*pair)
        return pairs

    def add(self, pairs: Mapping[str, str]) -> None:
        self.actual = Replacements({**self.actual.table, **pairs})
        self.recorded = reverse(self.actual.table)
        if self.learned is not None:
            self.learned |= pairs

    def for_display(self, recorded: Any, asked: Any) -> tuple[Any, Any]:
        """Two requests with marks for the made-up values, so that only real differences are left."""
        paired = reverse(self.new_pairs(recorded, asked)).value(asked)
        return with_marks(recorded), with_marks(paired)

    def blurred(self, text: str) -> str:
        """Text without the words that could be made up, which must not decide the order in a file."""

        def blur(found: re.Match[str]) -> str:
            random = len(found[0]) >= _LONG or _DIGIT.search(found[0])
            return "" if random and found[0] not in self._scenario_text else found[0]

        return _NAME.sub(blur, text)

    @cached_property
    def _scenario_text(self) -> str:
        return str(self._scenario())

    def _pair(self, old_word: str, new_word: str, asked: Any) -> tuple[str, str] | None:
        old, new = _varying_parts(old_word, new_word)
        if kind := stand_in_kind(old):
            fitting = is_of_kind(new, kind)
        elif self.learned is not None:
            if min(len(old), len(new)) < _SHORTEST:
                old, new = old_word, new_word
            fitting = _look_made_up(old, new) and not _holds(self._known_to_this_trial(asked), old)
        else:
            return None
        if not fitting or old in self.actual.table or new in self.actual.table or stand_in_kind(new):
            return None
        while self._unread:
            self._fixture_text += read_text(self._unread.pop())
        given = _holds(self._fixture_text, new_word) or _holds(self._scenario_text, new_word)
        return None if given else (old, new)

    def _known_to_this_trial(self, asked: Any) -> str:
        return f"{self._scenario_text} {self._replayed} {asked}"


def reverse(pairs: Mapping[str, str]) -> Replacements:
    return Replacements({new: old for old, new in pairs.items()})


def _differing_texts(recorded: Any, asked: Any) -> Iterator[tuple[str, str]]:
    """The texts, keys and integers that stand in the same place and differ."""
    if recorded == asked or type(recorded) is not type(asked):
        return
    if isinstance(recorded, dict):
        gone = (name for name in recorded if name not in asked)
        renamed = dict(zip(gone, (name for name in asked if name not in recorded), strict=False))
        yield from renamed.items()
        for name, item in recorded.items():
            yield from _differing_texts(item, asked.get(renamed.get(name, name)))
    elif isinstance(recorded, list) and len(recorded) == len(asked):
        for old, new in zip(recorded, asked, strict=True):
            yield from _differing_texts(old, new)
    elif type(recorded) in (str, int):
        yield str(recorded), str(asked)


def _varying_parts(old: str, new: str) -> tuple[str, str]:
    """Two words without the segments that they start and end with alike, such as `CASE-`."""
    if is_of_kind(old, "uuid"):
        return old, new
    first, second = _SEGMENT.split(old), _SEGMENT.split(new)
    most = min(len(first), len(second)) - 1
    head, tail = common_ends(first, second)
    head = min(head, most) // 2 * 2
    tail = min(tail, most - head) // 2 * 2
    return "".join(first[head : len(first) - tail]), "".join(second[head : len(second) - tail])


def _look_made_up(old: str, new: str) -> bool:
    """Whether two words are ids of one kind, and not a choice among words."""
    if min(len(old), len(new)) < _SHORTEST or not common_kind(old, new):
        return False
    if _DIGIT.search(old + new):
        return True
    return len(old) == len(new) and not (_PLAIN_WORD.fullmatch(old) and _PLAIN_WORD.fullmatch(new))
