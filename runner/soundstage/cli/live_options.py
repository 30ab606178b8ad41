"""The flags that `benchmark` and `judge` share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click

from soundstage.cli.options import PATH, Options, baseline_option, finite, with_options


class LiveOptions(NamedTuple):
    trials: int | None
    baseline: Path | None
    history: Path | None
    min_pass_rate: float | None
    budget: float | None
    dry_run: bool
    resume: bool


def split_flags(flags: dict[str, Any]) -> tuple[Options, LiveOptions]:
    live = LiveOptions(*(flags[name] for name in LiveOptions._fields))
    return Options(*(flags[name] for name in Options._fields)), live


def live_options(usual_trials: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """All the fields of `LiveOptions`."""
    options = (
        click.option(
            "--trials",
            type=click.IntRange(1, 100_000),
            metavar="N",
            help=f"Trials of each scenario and variant.  [default: {usual_trials}]",
        ),
        baseline_option,
        click.option(
            "--history",
            type=PATH,
            metavar="FOLDER",
            help="A folder of past results, for the trend.",
        ),
        click.option(
            "--min-pass-rate",
            type=click.FloatRange(0, 1),
            callback=finite,
            metavar="RATE",
            help="In place of the config's `gate.min_pass_rate`.",
        ),
        click.option(
            "--budget",
            type=click.FloatRange(0),
            callback=finite,
            metavar="USD",
            help="Start no trial that is expected to take the run past this.",
        ),
        click.option("--dry-run", is_flag=True, help="Estimate the cost from fixtures, and run nothing."),
        click.option("--resume", is_flag=True, help="Go on with the run in the results folder."),
    )
    return partial(with_options, options)
