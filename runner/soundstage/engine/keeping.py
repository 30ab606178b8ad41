"""What live trials recorded, set aside with their results, and making a fixture of one afterwards."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from soundstage.core.errors import SoundstageError
from soundstage.core.plan import PlannedTrial
from soundstage.core.record import RESULTS_FORMAT, Status, TrialKey, TrialRecord
from soundstage.engine.lane import Lane
from soundstage.engine.modes import fixture_folder
from soundstage.engine.recording import write_if_it_replays
from soundstage.engine.store import RECORDINGS
from soundstage.engine.trial import Trial
from soundstage.recording.folder import MODEL_FILE, is_fixture_name, server_file
from soundstage.system.files import hand_to_owner, read_text

Files = dict[str, str]


def save_recording(out: Path, trial: Trial, record: TrialRecord) -> None:
    """A recording that cannot be saved costs a warning, never the trial that was paid for."""
    assert trial.services
    try:
        line = json.dumps({"format": RESULTS_FORMAT, "trial": record.key, "files": trial.services.files(1)})
        with (out / RECORDINGS).open("a", encoding="ascii") as file:
            file.write(f"\n{line}")  # The line end comes first, to close a line that a kill tore.
        hand_to_owner(out / RECORDINGS)
    except (OSError, SoundstageError, RecursionError) as error:
        record.warnings.append(f"the trial cannot be kept as a fixture: {error}")


def read_recordings(out: Path, keys: Collection[TrialKey]) -> dict[TrialKey, Files]:
    """The last recording of each of these trials. A damaged one is left out."""
    found: dict[TrialKey, Files] = {}
    with suppress(OSError), (out / RECORDINGS).open("rb") as lines:
        for line in lines:
            with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                saved = json.loads(line)
                whole = all(_is_fixture(name, text) for name, text in saved["files"].items())
                if whole and (key := tuple(saved["trial"])) in keys and MODEL_FILE in saved["files"]:
                    found[key] = saved["files"]
    return found


def _is_fixture(name: str, text: object) -> bool:
    return is_fixture_name(name) and Path(name).name == name and isinstance(text, str)


@dataclass(frozen=True, slots=True)
class Kept:
    trial: int
    status: Status
    attempts: int
    """One more than the scenario's trials that failed before it."""
    files: Files

    @property
    def wanted(self) -> tuple[Status, ...]:
        """A failure is kept to be reproduced, but one that only the judge found passes on replay."""
        return ("passed",) if self.status == "passed" else ("passed", "failed")


@dataclass(frozen=True, slots=True)
class Keeper:
    chosen: Mapping[PlannedTrial, Kept]

    async def __call__(self, lane: Lane, planned: PlannedTrial) -> TrialRecord:
        scenario, kept = lane.run.suite.entries[planned.scenario].open(), self.chosen[planned]
        folder = fixture_folder(lane.run.config, scenario, planned)
        pinned = (server_file(name) for name, server in scenario.spec.mcp.items() if server.mode == "replay")
        files = {name: read_text(folder / name) for name in pinned} | kept.files
        files[MODEL_FILE] = files[MODEL_FILE].replace('"attempts": 1', f'"attempts": {kept.attempts}', 1)
        return await write_if_it_replays(lane, planned, scenario, files, kept.wanted)
