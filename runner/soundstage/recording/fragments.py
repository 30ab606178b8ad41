"""Scrubbing a stream, in which a secret or a path may be split between events."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from soundstage.system.redaction import map_text

_Slot = tuple[Any, str | int]
_Strand = tuple[object, ...]

_TELLS_STRANDS_APART = (
    "index",
    "type",
    "item_id",
    "output_index",
    "content_index",
    "summary_index",
    "thought",
)
_LONGEST_SPLIT = 8192


def scrub_stream(events: list[Any], scrub: Callable[[str], str]) -> list[Any]:
    """A copy in which the texts at one place of successive events are scrubbed as the one text they make."""
    copy: list[Any] = map_text(events, str)
    strands: dict[_Strand, list[_Slot]] = defaultdict(list)
    for strand, slot in _slots(copy, ()):
        strands[strand].append(slot)
    for slots in strands.values():
        fragments = [holder[at] for holder, at in slots]
        # A text that every event repeats, such as an id, is whole in each.
        if len(set(fragments)) > 1:
            for (holder, at), text in zip(slots, _recut(fragments, scrub), strict=True):
                holder[at] = text
    scrubbed: list[Any] = map_text(copy, scrub)
    return scrubbed


def _slots(holder: Any, strand: _Strand) -> Iterator[tuple[_Strand, _Slot]]:
    is_mapping = isinstance(holder, dict)
    if is_mapping:
        strand = (*strand, *_identity(holder))
    for at, value in holder.items() if is_mapping else enumerate(holder):
        below = (*strand, at) if is_mapping else strand
        if isinstance(value, str) and value:
            yield below, (holder, at)
        elif isinstance(value, dict | list):
            yield from _slots(value, below)


def _identity(holder: dict[str, Any]) -> list[str]:
    # Chat Completions gives a tool call's `type` with its first fragment alone.
    return [repr(holder[name]) for name in _TELLS_STRANDS_APART if holder.get(name) not in (None, "function")]


def _recut(fragments: list[str], scrub: Callable[[str], str]) -> list[str]:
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
