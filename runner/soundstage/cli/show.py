"""`soundstage show`."""

from collections.abc import Sequence
from pathlib import Path

import click

from soundstage.analysis.phrases import listed
from soundstage.analysis.results import Results, read_results
from soundstage.analysis.trial_row import TrialRow
from soundstage.core.errors import Problem, SoundstageError, suggest
from soundstage.core.record import TIERS
from soundstage.reports.commands import DEFAULT_OUT
from soundstage.reports.comparison import DEFAULT_VARIANT
from soundstage.reports.console import print_lines
from soundstage.reports.conversation import conversation_lines
from soundstage.reports.text import inert, one_line
from soundstage.reports.wording import trial_label


@click.command()
@click.argument("name")
@click.option("--tier", type=click.Choice(TIERS), help="The trial's tier.")
@click.option("--variant", help=f"The trial's variant, or `{DEFAULT_VARIANT}` for none.")
@click.option("--trial", "number", type=click.IntRange(min=0), help="The trial's number, from 0.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default=DEFAULT_OUT,
    show_default=True,
    help="The results to read.",
)
def command(name: str, tier: str | None, variant: str | None, number: int | None, out: Path) -> None:
    """Print one trial of the scenario NAME as a conversation.

    Of several trials, it shows the first that did not pass.
    """
    if not out.exists():
        hint = "Run `soundstage run` first, or name other results with `--out`."
        raise SoundstageError(Problem("does not exist", str(out), hint=hint))
    results = read_results([out], lone_shard=True)
    trials = _trials_of(name, results)
    wanted = [
        trial
        for trial in trials
        if tier in (None, trial.tier)
        and variant in (None, trial.variant or DEFAULT_VARIANT)
        and number in (None, trial.trial)
    ]
    if not wanted:
        raise _refusal(f"has no such trial of `{name}`", results, f"It has {_described(trials)}.")
    chosen = next((trial for trial in wanted if trial.status != "passed"), wanted[0])
    print_lines(conversation_lines(results.record(chosen.key)))
    if others := [trial for trial in wanted if trial is not chosen]:
        print_lines(["", [("dim", f"--tier, --variant and --trial pick another: {_described(others)}.")]])


def _trials_of(name: str, results: Results) -> list[TrialRow]:
    """NAME is a scenario's name, or the file of one."""
    names = list(dict.fromkeys(trial.scenario for trial in results.trials))
    path = "/" + name.removeprefix("./")
    in_file = [key for key, planned in results.scenarios.items() if f"/{planned.file}".endswith(path)]
    found = [name] if name in names else sorted(set(in_file).intersection(names))
    if len(found) == 1:
        return [trial for trial in results.trials if trial.scenario == found[0]]
    if results.plan and name in results.plan.suite:
        raise _refusal(f"has no trial of `{name}`", results, "That run left the scenario out.")
    near = found or [each for each in names if name.lower() in each.lower()]
    hint = f"Did you mean {listed([f'`{each}`' for each in near])}?" if near else suggest(name, names)
    raise _refusal(f"has no scenario named `{name}`", results, hint or f"It has {listed(names) or 'none'}.")


def _described(trials: Sequence[TrialRow]) -> str:
    return listed([f"({trial_label(trial.key)}: {trial.status})" for trial in trials], 4)


def _refusal(message: str, results: Results, hint: str) -> SoundstageError:
    """Results may come from anywhere, so the names in them are made harmless."""
    return SoundstageError(Problem(inert(one_line(message)), results.name, hint=inert(one_line(hint, 1000))))
