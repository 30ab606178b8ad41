"""Finds the recorded answer to a request, or explains why there is none."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from soundstage.core.errors import ScenarioError, SoundstageError
from soundstage.core.evidence import Evidence
from soundstage.core.record import Miss
from soundstage.recording.diff import comparable, differences, fits, identical, key
from soundstage.recording.explain_miss import Subject, explain
from soundstage.recording.file import Exchange, Recording, read_recording
from soundstage.recording.made_up import reverse
from soundstage.recording.scrub import Scrubber
from soundstage.recording.stand_ins import around_stand_ins
from soundstage.wire.values import Json

T = TypeVar("T")
Live = TypeVar("Live")
Recorded = TypeVar("Recorded")

FixtureMode = Literal["live", "record", "replay"]
Narrow = Callable[[list[tuple[T, bool]]], list[int] | Miss]
"""Takes the answers that match, each with whether it is used, and gives the places of those that apply."""

_MISSES_KEPT = 3


@dataclass(frozen=True, slots=True)
class Matcher:
    """Decides when two requests to a model, server or service are the same, and words a miss."""

    source: str
    """`model`, `mcp:NAME` or `http:NAME`."""
    scrubber: Scrubber
    ignore: Sequence[str]
    canonical: Callable[[Json], Json]
    """Reduces a request to the parts that count."""
    kind: Callable[[Json], str]
    """Names what a request asks for, such as "a call to `search`". A miss is compared with its own kind."""
    subject: Subject

    def key(self, canonical: Json) -> bytes:
        return key(canonical, self.ignore)

    def masked(self, value: Any) -> Any:
        """A value without secrets, this trial's paths and made-up values, or text that `ignore` covers."""
        return comparable(self.scrubber.made_up.recorded.value(self.scrubber.value(value)), self.ignore)

    def masked_again(self, recorded: Any) -> Any:
        """Like `masked`, for a value from a fixture."""
        return comparable(around_stand_ins(self.scrubber.value, recorded), self.ignore)

    def sort_key(self, request: Json) -> str:
        """Text that orders the requests in a file, and is equal for those that match."""
        return json.dumps(comparable(self.canonical(request), self.ignore), sort_keys=True)


class NoAnswer(Exception):
    """The fixture cannot answer a request. The evidence already says why."""


@dataclass
class _Entry(Generic[T]):
    stored: Json
    answer: T
    matcher: Matcher
    used: bool = False

    @cached_property
    def request(self) -> Json:
        return self.matcher.canonical(self.stored)


class Fixture(Generic[T]):
    """Recorded answers. Equal requests get theirs in recorded order; different ones match in any order."""

    def __init__(self, matcher: Matcher, evidence: Evidence) -> None:
        self.matcher, self._evidence = matcher, evidence
        self.missing: Miss | None = None
        """Set when there is no file."""
        self.error: str | None = None
        """Set when the file cannot be used."""
        self._entries: list[_Entry[T]] = []
        self._refused: Counter[int] = Counter()
        """How often a request came when its answers were used up, by the id of the first of them."""

    def __len__(self) -> int:
        return len(self._entries)

    def load(self, path: Path, read: Callable[[Path], tuple[int, Iterable[tuple[Json, T]]]]) -> None:
        """Add a file's exchanges, or note why not. `read` gives its `attempts` and what `add` takes."""
        if not path.exists():
            self.missing = Miss(self.matcher.source, f"there is no fixture ({path.name} is missing)")
            return
        self.matcher.scrubber.made_up.note_fixture(path)
        try:
            attempts, exchanges = read(path)
            self.add(exchanges)
        except SoundstageError as error:
            self.error = str(error)
            self._evidence.add_error(self.error)
        else:
            self._evidence.attempts = max(self._evidence.attempts or 0, attempts)

    def add(self, exchanges: Iterable[tuple[Json, T]]) -> None:
        """Add stored requests with their answers, before any is asked for."""
        self._entries += [_Entry(request, answer, self.matcher) for request, answer in exchanges]

    def take_next(self, request: Json) -> T | None:
        """The first answer left, if this is exactly its request. Most are, and then nothing is reduced."""
        due = next((entry for entry in self._entries if not entry.used), None)
        return self._use(due) if due and identical(due.stored, request) else None

    def take(self, request: Json, narrow: Narrow[T] | None = None) -> T:
        """The next answer to a request. Raises `NoAnswer` after noting the reason in the evidence."""
        if self.error:
            raise NoAnswer(self.error)
        try:
            found = self.missing or self.match(request, narrow=narrow)
        except ScenarioError as error:
            self._evidence.add_error(str(error))
            raise NoAnswer(str(error)) from None
        if isinstance(found, Miss):
            add_miss(found, self._evidence)
            raise NoAnswer("\n".join([f"no recorded answer: {found.reason}", *found.difference]))
        return found

    def match(self, request: Json, *, repeat: bool = False, narrow: Narrow[T] | None = None) -> T | Miss:
        """Like `take`, but returns a miss without noting it. With `repeat`, the last answer is reused."""
        if not narrow and (answer := self.take_next(request)):
            return answer
        asked, alike = self._alike(request)
        if not alike:
            return self._explain(asked)
        if narrow and len(alike) > 1:
            if isinstance(places := narrow([(each.answer, each.used) for each in alike]), Miss):
                return places
            alike = [alike[place] for place in places]
        entry = next((entry for entry in alike if not entry.used), alike[-1] if repeat else None)
        if entry is None:
            self._refused[id(alike[0])] += 1
            counts = f"recorded {len(alike)}, asked {len(alike) + self._refused[id(alike[0])]}"
            reason = f"{self.matcher.kind(asked)} came more often than it was recorded: {counts}"
            return Miss(self.matcher.source, reason)
        return self._use(entry)

    def find(self, request: Json) -> T | None:
        """Like `match`, without the cost of explaining a miss."""
        if not self._entries:
            return None
        return next((self._use(entry) for entry in self._alike(request)[1] if not entry.used), None)

    def rematched(self, matcher: Matcher) -> "Fixture[T]":
        """The answers that are left, matched in another way."""
        fixture = Fixture[T](matcher, self._evidence)
        fixture.add((entry.stored, entry.answer) for entry in self._entries if not entry.used)
        return fixture

    def holds(self, request: Json) -> bool:
        """Whether an answer to a request is waiting."""
        return any(not entry.used for entry in self._alike(request)[1])

    def unused(self) -> list[tuple[Json, T]]:
        """The recorded requests that never came, with their answers."""
        return [(entry.request, entry.answer) for entry in self._entries if not entry.used]

    def _use(self, entry: _Entry[T]) -> T:
        entry.used = True
        if (made_up := self.matcher.scrubber.made_up).learned is not None:
            made_up.note_replayed(entry.request, entry.answer)
        return entry.answer

    @cached_property
    def _by_key(self) -> dict[bytes, list[_Entry[T]]]:
        by_key = defaultdict(list)
        for entry in self._entries:
            by_key[self.matcher.key(entry.request)].append(entry)
        return by_key

    @cached_property
    def _masked_entries(self) -> list[tuple[Any, _Entry[T]]]:
        """The entries, masked again: this machine may hide text that the recording one had no reason to."""
        return [(self.matcher.masked_again(entry.request), entry) for entry in self._entries]

    def _alike(self, request: Json) -> tuple[Json, list[_Entry[T]]]:
        """The request as it is compared, and the entries that differ in secrets and made-up values alone."""
        request = self.matcher.canonical(request)
        same = self._by_key.get(self.matcher.key(request), [])
        if not all(entry.used for entry in same):
            return request, same
        asked = self.matcher.masked(request)
        alike = self._by_key.get(key(asked), [])
        if all(entry.used for entry in alike):
            alike = [entry for recorded, entry in self._masked_entries if fits(recorded, asked)] or alike
        if all(entry.used for entry in alike) and (paired := self._pair_made_up(asked)):
            return paired, [entry for recorded, entry in self._masked_entries if fits(recorded, paired)]
        return asked, alike

    def _pair_made_up(self, asked: Json) -> Json | None:
        """The first waiting request that differs only in newly made-up values, which keep their pairs."""
        made_up = self.matcher.scrubber.made_up
        for recorded, entry in self._masked_entries:
            if not entry.used and (pairs := made_up.new_pairs(recorded, asked)):
                paired: Json = reverse(pairs).value(asked)
                if fits(recorded, paired):
                    made_up.add(pairs)
                    return paired
        return None

    def _explain(self, asked: Any) -> Miss:
        kind = self.matcher.kind(asked)
        same_kind = [
            (recorded, entry)
            for recorded, entry in self._masked_entries
            if self.matcher.kind(recorded) == kind
        ]
        if not same_kind:
            waiting = dict.fromkeys(self.matcher.kind(request) for request, _ in self.unused())
            lines = (*(f"- {each}" for each in list(waiting)[:2]), f"+ {kind}")
            return Miss(self.matcher.source, f"{kind} was never recorded", lines if waiting else ())
        candidates = [recorded for recorded, entry in same_kind if not entry.used] or [
            each for each, _ in same_kind
        ]
        shown = [self.matcher.scrubber.made_up.for_display(each, asked) for each in candidates]
        if len(shown) > 1:
            shown.sort(key=lambda pair: sum(found.size for found in differences(*pair)))
        return explain(self.matcher.source, *shown[0], self.matcher.subject)


def open_for_mode(
    mode: FixtureMode,
    *,
    replay: Callable[[], T],
    live: Callable[[], Live],
    record: Callable[[Live], Recorded],
) -> T | Live | Recorded:
    """Build what answers in a mode. A replay builds nothing live, and a recording wraps what is live."""
    if mode == "replay":
        return replay()
    return record(live()) if mode == "record" else live()


def add_miss(miss: Miss, evidence: Evidence) -> None:
    """Add a miss to the evidence. Only a source's first few are kept, since the rest follow from them."""
    misses = evidence.misses
    if not misses:
        evidence.events_before_miss = len(evidence.transcript)
    if miss not in misses and sum(each.source == miss.source for each in misses) < _MISSES_KEPT:
        misses.append(miss)


class HttpFixture(Fixture[Exchange]):
    """`model.json` or `http-NAME.json`."""

    def __init__(self, path: Path, matcher: Matcher, evidence: Evidence) -> None:
        super().__init__(matcher, evidence)
        self.recording: Recording | None = None
        self.load(path, self._read)

    def _read(self, path: Path) -> tuple[int, list[tuple[Json, Exchange]]]:
        self.recording = recording = read_recording(path)
        self._evidence.call_order |= recording.call_order
        return recording.attempts, [(each.request, each) for each in recording.exchanges]


def report_unused(fixture: Fixture[Exchange], summary: Callable[[Json], str], evidence: Evidence) -> None:
    """Note the recorded HTTP requests that never came, except those that the agent had given up on."""
    if unused := [request for request, exchange in fixture.unused() if not exchange.abandoned]:
        total = len(fixture)
        what = f"{len(unused)} of {total} recorded requests" if total > 1 else "the recorded request"
        lines = tuple(f"- {summary(request)}" for request in unused[:2])
        evidence.unused.append(Miss(fixture.matcher.source, f"{what} never came", lines))
