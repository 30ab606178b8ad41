"""Adds to a stale trial's record what a reader needs next: an old name, a cost, or a live failure."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from soundstage.commands.fixtures.move import fitting_orphan
from soundstage.core.behaviour import BehaviourChange
from soundstage.core.codec import encode
from soundstage.core.errors import SoundstageError
from soundstage.core.plan import PlannedTrial
from soundstage.core.record import Miss, Staleness, TrialRecord
from soundstage.recording.file import Recording
from soundstage.recording.folder import FAILURE_FILE
from soundstage.recording.prompts import short_hash
from soundstage.results.redacted import redacted_json
from soundstage.run.forecast import forecast, priced, recorded_charges
from soundstage.system.files import read_text, write_atomic
from soundstage.system.redaction import Redactor
from soundstage.trial.context import RunContext
from soundstage.trial.lane import Lane
from soundstage.trial.services import fixture_folder
from soundstage.trial.trial import TrialResult


@dataclass(frozen=True, slots=True)
class _FailureNote:
    """`failed.json`. It shows only while the fixture is stale in the same way, and decides no status."""

    stale: str
    behaviour: BehaviourChange


async def explain_stale(context: RunContext, lane: Lane, planned: PlannedTrial, result: TrialResult) -> None:
    record = result.record
    scenario, staleness = context.scenario(planned), record.staleness or Staleness()
    if found := await fitting_orphan(context, lane, planned, scenario):
        record.reason = f"its fixture is still under the old name `{found[0]}`"
        record.misses = [Miss("model", record.reason)]
        record.staleness = replace(staleness, old_name=found[0])
        return
    record.staleness = replace(staleness, cost=estimated_cost(context, planned, result.replayed))
    path = fixture_folder(context.config, scenario, planned) / FAILURE_FILE
    with suppress(SoundstageError, ValidationError):
        if path.exists():
            note = TypeAdapter(_FailureNote).validate_json(read_text(path))
            record.behaviour = note.behaviour if note.stale == _signature(record) else None


def estimated_cost(
    context: RunContext, planned: PlannedTrial, recording: Recording | None = None
) -> float | None:
    """What recording it again would cost, going by its fixture. `recording` spares reading that again."""
    if planned.tier != "replay":
        return 0.0
    with suppress(SoundstageError):
        if recording:
            return priced(context, planned, 1, recorded_charges(context, planned, recording)).cost
        return forecast(context, [planned])[0].cost
    return None


def note_failure(folder: Path, stale: TrialRecord, change: BehaviourChange, redactor: Redactor) -> None:
    """Leave a live failure beside the stale fixture, for a run with no key to show."""
    note = _FailureNote(_signature(stale), change)
    write_atomic(folder / FAILURE_FILE, encode(redacted_json(note, redactor), indent=2) + b"\n")


def _signature(stale: TrialRecord) -> str:
    replayed = stale.replayed
    misses = [(miss.reason, miss.difference) for miss in stale.misses[:1]]
    return short_hash([replayed and (replayed.fixture, replayed.asked), misses])
