"""`soundstage run`."""

import sys
from pathlib import Path
from typing import Any, Literal

import click

from soundstage.cli.options import Options, baseline_option, running_options
from soundstage.engine.venue import open_venue


@click.command("run")
@running_options
@click.option(
    "--tier", "tiers", type=click.Choice(["deterministic", "replay"]), multiple=True, help="Only this tier."
)
@click.option("--failed", is_flag=True, help="Only the trials that did not pass in the results folder.")
@click.option("--sweep", is_flag=True, help="Inject each fault at each model call of the passing trials.")
@click.option("--fault", "faults", multiple=True, metavar="KIND", help="Sweep with only this fault.")
@baseline_option
def command(
    tiers: tuple[Literal["deterministic", "replay"], ...],
    failed: bool,
    sweep: bool,
    faults: tuple[str, ...],
    baseline: Path | None,
    **flags: Any,
) -> None:
    """Run the deterministic and replay tiers. No live model is reached, whatever keys are set.

    A PATH is a scenario file, a folder, or a scenario's name.
    """
    options = Options(**flags)
    with open_venue(options.config, head_start=not options.variants) as venue:
        from soundstage.analysis.results import read_results
        from soundstage.cli.session import Session
        from soundstage.engine.planning import keep_only
        from soundstage.engine.trial import play_tier

        session = Session(options, venue, tiers or ("deterministic", "replay"))
        trials = session.trials()
        if failed:
            red = {
                each.key
                for each in read_results([options.out], lone_shard=True).trials
                if each.status != "passed"
            }
            trials = keep_only(
                trials, session.selection, lambda each: each.key in red, "that did not fail last time"
            )
        if sweep or faults:
            from soundstage.engine.sweep.job import Sweep

            code = session.perform(session.plan("sweep", trials), Sweep(faults), baseline=baseline)
        else:
            code = session.perform(session.plan("run", trials), play_tier, baseline=baseline)
    sys.exit(code)
