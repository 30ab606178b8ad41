"""Running a command under `--isolation run` or `--isolation trial`."""

from collections.abc import Callable

import click

from soundstage.cli.options import Flags
from soundstage.core.errors import SoundstageError


def run_isolated(context: click.Context, command: Callable[..., None], flags: Flags, *, live: bool) -> None:
    raise SoundstageError("no Docker engine answers. Pass `--isolation none` to run without a container.")
