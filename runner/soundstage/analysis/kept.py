"""Which live trial becomes each scenario's fixture."""

from collections.abc import Sequence
from pathlib import Path

from soundstage.analysis.results import Results
from soundstage.analysis.trial_row import TrialRow
from soundstage.core.errors import Problem, SoundstageError
from soundstage.core.plan import PlannedTrial
from soundstage.core.record import LIVE_TIERS
from soundstage.engine.keeping import Kept, read_recordings
from soundstage.engine.store import RECORDINGS


def choose_trials(
    stored: Results, wanted: Sequence[PlannedTrial], number: int | None, out: Path, *, named: bool
) -> dict[PlannedTrial, Kept]:
    """Trial `number`, or else the first that passed. A scenario that was `named` must have one."""
    scored: dict[PlannedTrial, list[TrialRow]] = {planned: [] for planned in wanted}
    for trial in stored.trials:
        if trial.tier in LIVE_TIERS and trial.scored:
            scored.get(PlannedTrial(trial.scenario, "replay", 0, trial.variant), []).append(trial)
    picks = {planned: pick for planned, trials in scored.items() if (pick := _pick(trials, number))}
    recordings = read_recordings(out, {pick.key for pick in picks.values()})
    chosen = {}
    for planned, pick in picks.items():
        if pick.key in recordings:
            failed = sum(each.status == "failed" and each.trial < pick.trial for each in scored[planned])
            chosen[planned] = Kept(pick.trial, pick.status, failed + 1, recordings[pick.key])
    lacking = [planned.scenario for planned in wanted if planned not in chosen]
    if not chosen or (lacking and named):
        which = "live trial that passed" if number is None else f"live trial {number} that passed or failed"
        hint = f"`--variant` and `--trial` pick another. The recordings lie in {RECORDINGS}."
        raise SoundstageError(Problem(f"has no recorded {which} for {lacking[0]}", stored.name, hint=hint))
    return chosen


def _pick(trials: Sequence[TrialRow], number: int | None) -> TrialRow | None:
    fitting = (
        each for each in trials if (each.status == "passed" if number is None else each.trial == number)
    )
    return next(fitting, None)
