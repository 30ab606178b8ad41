"""Answering one trial's requests from a file of HTTP exchanges."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from soundstage.core.errors import ScenarioError, SoundstageError
from soundstage.core.evidence import Evidence
from soundstage.core.record import Miss
from soundstage.recording.explain import Subject
from soundstage.recording.file import Exchange, read_recording
from soundstage.recording.scrubber import Scrubber
from soundstage.recording.store import Store, note
from soundstage.wire.values import Json


class NoAnswer(Exception):
    """The fixture cannot answer a request. The evidence already says why."""


class Player:
    """`canonical` gives what counts of a stored request. `kind` and `subject` are as for a `Store`."""

    def __init__(
        self,
        source: str,
        path: Path,
        scrubber: Scrubber,
        ignore: Sequence[str],
        evidence: Evidence,
        *,
        canonical: Callable[[Json], Json],
        kind: Callable[[Any], str],
        subject: Subject,
    ) -> None:
        self._source, self._evidence = source, evidence
        self._store: Store[Exchange] | None = None
        self._fault: str | None = None
        self.absence = (
            None if path.exists() else Miss(source, f"there is no fixture ({path.name} is missing)")
        )
        self.count = 0
        if self.absence:
            return
        try:
            recording = read_recording(path)
            exchanges = [(canonical(each.request), each) for each in recording.exchanges]
            self._store = Store(source, exchanges, scrubber, ignore, kind=kind, subject=subject)
        except (SoundstageError, ScenarioError) as error:
            self._fail(error)
        else:
            self.count = len(exchanges)
            evidence.attempts = max(evidence.attempts or 0, recording.attempts)

    def take(self, canonical: Json) -> Exchange:
        try:
            found = self._store.take(canonical) if self._store else self.absence
        except ScenarioError as error:
            raise NoAnswer(self._fail(error)) from None
        if isinstance(found, Exchange):
            return found
        if found is None:
            raise NoAnswer(self._fault)
        note(found, self._evidence.misses)
        raise NoAnswer("\n".join([f"no recorded answer: {found.reason}", *found.difference]))

    def unused(self) -> list[tuple[Json, Exchange]]:
        return [pair for pair in self._store.unused() if not pair[1].abandoned] if self._store else []

    def note_unused(self, summary: Callable[[Json], str]) -> None:
        if unused := self.unused():
            counted = (
                f"{len(unused)} of {self.count} recorded requests"
                if self.count > 1
                else "the recorded request"
            )
            lines = tuple(f"- {summary(request)}" for request, _ in unused[:2])
            self._evidence.unused.append(Miss(self._source, f"{counted} never came", lines))

    def _fail(self, error: Exception) -> str:
        self._fault = str(error)
        self._evidence.add_error(self._fault)
        return self._fault
