"""Takes secrets and this trial's paths and addresses out of traffic, and puts them back."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

from soundstage.core.large_text import holds_any, texts
from soundstage.recording.made_up import MadeUpValues
from soundstage.system.redaction import ANY_MARK, Redactor, map_text, spellings

_Slot = tuple[Any, str | int]
_Field = tuple[object, ...]

_FIELD_IDENTIFIERS = (
    "index",
    "type",
    "item_id",
    "output_index",
    "content_index",
    "contentBlockIndex",
    "summary_index",
    "thought",
)
_LONGEST_SPLIT = 8192


MARK = "{{soundstage:"

_MARKED = re.compile(re.escape(MARK) + r"(\w+)\}\}")
_NAME_GOES_ON = re.compile(r"[\w-]")
_INSIDE_A_NAME = re.compile(r"(?<=[\w.}-])(?<!\\[nrt])")


class Scrubber:
    def __init__(
        self, redactor: Redactor, placeholders: Mapping[str, str], scenario: Callable[[], Any] = dict
    ) -> None:
        """`scenario` gives the scenario as data, which may name a value that a recorded answer hides."""
        self.redactor = redactor
        self.placeholders = placeholders
        self.made_up = MadeUpValues(scenario)
        self._scenario = scenario
        self._hidden: dict[str, set[str]] = defaultdict(set)
        """What each mark has stood for in this trial."""

    @cached_property
    def _marks(self) -> dict[str, str]:
        """Each spelling of each value with its mark, longest first, since one value may lie in another."""
        marks = {
            spelling: f"{MARK}{name}}}}}"
            for name, value in sorted(self.placeholders.items())
            if len(value) > 1
            for spelling in spellings(value)
        }
        return dict(sorted(marks.items(), key=lambda pair: -len(pair[0])))

    def text(self, text: str) -> str:
        """Text as a fixture holds it."""
        for value, mark in self._marks.items():
            if value in text:
                text = _replace_whole(text, value, mark)
        return self.redactor.text(text, lambda mark, secret: self._hidden[mark].add(secret))

    def value(self, value: Any) -> Any:
        """A JSON value as a fixture holds it. It may be the same object, so do not change it."""
        return map_text(value, self.text) if self.suspects(value) else value

    def suspects(self, value: Any) -> bool:
        """Whether a JSON value could hold something to take out. False is certain."""
        return any(self.redactor.suspects(text) or holds_any(text, self._marks) for text in texts(value))

    def restore_text(self, text: str) -> str:
        """Recorded text with this trial's paths and addresses, and the secrets that the trial has shown.

        A secret that only the runner knows stays hidden, so a fixture cannot hand it to the agent.
        """
        if MARK in text:
            text = _MARKED.sub(lambda found: self.placeholders.get(found[1], found[0]), text)
        return ANY_MARK.sub(lambda found: self._secret(found[0]), text)

    def _secret(self, mark: str) -> str:
        map_text([self._scenario().get(key) for key in ("expect", "flow", "user")], self.text)
        self._scenario = dict
        secret, *others = self._hidden.get(mark) or [mark]
        # The text may be JSON inside JSON, which a value with escapes would break.
        return mark if others or json.dumps(secret, ensure_ascii=False)[1:-1] != secret else secret

    def restore(self, value: Any) -> Any:
        """A copy of a recorded JSON value, with each text restored and this trial's made-up values."""
        return map_text(self.made_up.actual.value(value), self.restore_text)


def _replace_whole(text: str, value: str, mark: str) -> str:
    """Replace `value` where it stands whole: a root of `/app` is in neither `/apple` nor `/v1/app`."""
    short = value.startswith("/") and value.count("/") == 1
    pieces, done = [], 0
    start = text.find(value)
    while start >= 0:
        end = start + len(value)
        if not _NAME_GOES_ON.match(text, end) and not (short and _INSIDE_A_NAME.match(text, start)):
            pieces += [text[done:start], mark]
            done = end
        start = text.find(value, end)
    return "".join([*pieces, text[done:]])


def scrub_stream(events: list[Any], scrub: Callable[[str], str]) -> list[Any]:
    """Scrub a copy of a stream. A secret may be split between events, so each field is scrubbed whole."""
    copy: list[Any] = map_text(events, str)
    fields: dict[_Field, list[_Slot]] = defaultdict(list)
    for field, slot in _slots(copy, ()):
        fields[field].append(slot)
    for slots in fields.values():
        fragments = [holder[at] for holder, at in slots]
        # A text that every event repeats, such as an id, is whole in each.
        if len(set(fragments)) > 1:
            for (holder, at), text in zip(slots, _scrub_fragments(fragments, scrub), strict=True):
                holder[at] = text
    scrubbed: list[Any] = map_text(copy, scrub)
    return scrubbed


def _slots(holder: Any, field: _Field) -> Iterator[tuple[_Field, _Slot]]:
    is_mapping = isinstance(holder, dict)
    if is_mapping:
        field = (*field, *_identity(holder))
    for at, value in holder.items() if is_mapping else enumerate(holder):
        below = (*field, at) if is_mapping else field
        if isinstance(value, str) and value:
            yield below, (holder, at)
        elif isinstance(value, dict | list):
            yield from _slots(value, below)


def _identity(holder: dict[str, Any]) -> list[str]:
    # Chat Completions gives a tool call's `type` with its first fragment alone.
    return [repr(holder[name]) for name in _FIELD_IDENTIFIERS if holder.get(name) not in (None, "function")]


def _scrub_fragments(fragments: list[str], scrub: Callable[[str], str]) -> list[str]:
    """The scrubbed whole, cut where the fragments were. What was split goes whole into its last fragment."""
    whole = scrub("".join(fragments))
    result, done, pending = [], 0, ""
    for fragment in fragments[:-1]:
        pending += fragment
        piece = scrub(pending) if len(pending) - len(fragment) <= _LONGEST_SPLIT else None
        if piece is not None and whole.startswith(piece, done):
            done, pending = done + len(piece), ""
            result.append(piece)
        else:
            result.append("")
    return [*result, whole[done:]]
