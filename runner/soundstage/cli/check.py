"""`soundstage check`."""

from collections import Counter
from pathlib import Path

import click

from soundstage.core.record import TIERS
from soundstage.scenario.review import load_reviewed, warnings
from soundstage.scenario.selection import select


@click.command("check")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--config", "config_path", type=click.Path(path_type=Path), help="The config file.")
def command(paths: tuple[str, ...], config_path: Path | None) -> None:
    """Validate the config and the scenarios without running them, and list every error.

    Errors are listed for the whole project. PATH narrows the warnings and the count.
    """
    config, suite = load_reviewed(config_path)
    entries = select(config, suite, paths=paths, tiers=TIERS).entries
    for warning in warnings(config, suite, entries):
        click.echo(f"warning: {warning}", err=True)
    counts = Counter(tier for entry in entries for tier in entry.tiers)
    tiers = ", ".join(f"{counts[tier]} {tier}" for tier in TIERS if counts[tier])
    click.echo(f"{len(entries)} scenario{' is' if len(entries) == 1 else 's are'} valid: {tiers}.")
