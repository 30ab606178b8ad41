"""`soundstage keep`."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from soundstage.analysis.results import Results, read_results
from soundstage.analysis.trial import LIVE_TIERS, Trial
from soundstage.cli.options import Options, running_options
from soundstage.cli.session import Session
from soundstage.core.errors import Problem, SoundstageError
from soundstage.core.plan import PlannedTrial
from soundstage.engine.keeping import Keeper, Kept, read_recordings
from soundstage.engine.schedule import execute
from soundstage.engine.store import RECORDINGS, TrialWriter
from soundstage.engine.venue import open_venue
from soundstage.reports.console import Line, print_lines
from soundstage.reports.text import one_line
from soundstage.reports.wording import failure_lines


@click.command("keep")
@partial(running_options, is_live=lambda flags: False)
@click.option(
    "--trial", "number", type=click.IntRange(0), metavar="N", help="In place of the first that passed."
)
def command(number: int | None, **flags: Any) -> None:
    """Make fixtures of live trials in the results folder. No live model is reached.

    Each is replayed first, and replaces the scenario's fixture only if that works.
    """
    options = Options(**flags)
    stored = read_results([options.out], lone_shard=True)
    with open_venue(options.config, head_start=False) as venue:
        session = Session(options, venue, ("replay",))
        chosen = _choose(stored, session.plan("run", session.trials()).trials, number, options)
        with TrialWriter(venue.scratch, session.run.redactor) as writer:
            execute(session.run, list(chosen), Keeper(chosen), writer, lambda *news: None)
        if session.run.stopped:
            raise SoundstageError(f"not everything was kept: {session.run.stopped}")
        replays = read_results([venue.scratch / "trials.jsonl"])
    held = [replays.by_key[planned.key].status in kept.wanted for planned, kept in chosen.items()]
    for (planned, kept), written in zip(chosen.items(), held, strict=True):
        print_lines(_outcome(replays, planned, kept, written))
    sys.exit(0 if all(held) or options.report_only else 1)


def _choose(
    stored: Results, wanted: Sequence[PlannedTrial], number: int | None, options: Options
) -> dict[PlannedTrial, Kept]:
    scored: dict[PlannedTrial, list[Trial]] = {planned: [] for planned in wanted}
    for trial in stored.trials:
        if trial.tier in LIVE_TIERS and trial.scored:
            scored.get(PlannedTrial(trial.scenario, "replay", 0, trial.variant), []).append(trial)
    picks = {planned: pick for planned, trials in scored.items() if (pick := _pick(trials, number))}
    recordings = read_recordings(options.out, {pick.key for pick in picks.values()})
    chosen = {}
    for planned, pick in picks.items():
        if pick.key in recordings:
            failed = sum(each.status == "failed" and each.trial < pick.trial for each in scored[planned])
            chosen[planned] = Kept(pick.trial, pick.status, failed + 1, recordings[pick.key])
    lacking = [planned.scenario for planned in wanted if planned not in chosen]
    if not chosen or (lacking and options.paths):
        which = "live trial that passed" if number is None else f"live trial {number} that passed or failed"
        hint = f"`--variant` and `--trial` pick another. The recordings lie in {RECORDINGS}."
        raise SoundstageError(Problem(f"has no recorded {which} for {lacking[0]}", stored.name, hint=hint))
    return chosen


def _pick(trials: Sequence[Trial], number: int | None) -> Trial | None:
    fitting = (
        each for each in trials if (each.status == "passed" if number is None else each.trial == number)
    )
    return next(fitting, None)


def _outcome(replays: Results, planned: PlannedTrial, kept: Kept, written: bool) -> list[Line]:
    record = replays.record(planned.key)
    name = f"trial {kept.trial} of {one_line(planned.scenario)}" + (
        f" ({planned.variant})" if planned.variant else ""
    )
    if written:
        return [f"Kept {name}. Its replay {record.status}."]
    return [
        [("red", "Not kept"), f": the replay of {name} is {record.status}."],
        *(f"  {line}" for line in failure_lines(record)),
    ]
