"""The `soundstage` command: the table of subcommands and the one place that prints errors."""

import gc
import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

import click

from soundstage import __version__

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# A command's module is imported only when it runs, so its summary stands here.
COMMANDS = {
    "run": ("run", "Run the deterministic and replay tiers, with no live model."),
    "record": ("record", "Run against the live model and write fixtures."),
    "benchmark": ("benchmark", "Run many live trials and test for a drop in success rates."),
    "judge": ("judge", "Score live or stored trials against their rubrics."),
    "keep": ("keep", "Make fixtures of trials from a benchmark or a judge run."),
    "selftest": ("selftest", "Have the agent prove each of its capabilities."),
    "check": ("check", "Validate the config and the scenarios without running them."),
    "audit": ("audit", "Find the bad agents that a scenario would let pass."),
    "show": ("show", "Print one trial as a conversation."),
    "report": ("report", "Merge results and write every report again."),
    "compare": ("compare", "Say what broke and what improved between two results."),
    "publish": ("publish", "Post results to GitHub: comment, summary and annotations."),
    "fixtures": ("fixtures", "List, prune, diff and verify recordings."),
    "init": ("init", "Write a config, a first scenario and workflows."),
    "import": ("import_trace", "Turn a production trace into a draft scenario."),
    "completion": ("completion", "Print a shell's completion script."),
    "schema": ("schema", "Print a JSON Schema for editors."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"soundstage.cli.{COMMANDS[cmd_name][0]}").command
        if ctx.resilient_parsing:  # A shell is asking for completions.
            from soundstage.cli.completion import offer_values

            offer_values(command)
        return command

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        names = [name for name in COMMANDS if name.startswith(incomplete)]
        flags = click.Command.shell_complete(self, ctx, incomplete)
        return [*(CompletionItem(name, help=COMMANDS[name][1]) for name in names), *flags]

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        ctx.meta["arguments"] = list(args)  # `--isolation run` gives them again, in its container.
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> object:
        from soundstage.core.errors import SoundstageError

        try:
            return super().invoke(ctx)
        except SoundstageError as error:
            for problem in error.problems:
                click.echo(f"error: {problem}", err=True)
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="soundstage")
def cli() -> None:
    """Run your real agent in a simulated world and judge the end state.

    Exit codes: 0 the gate passed, 1 it failed, 2 bad usage, bad input or nothing selected.
    """


def _start_again_in_utf8() -> None:
    """File names and arguments must mean what they do in a scenario's text, whatever the locale is.

    Python settles that as it starts. What we print stays in the terminal's encoding.
    """
    environ = {"PYTHONIOENCODING": getattr(sys.stdout, "encoding", "utf-8"), **os.environ}
    os.execve(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]], environ)


def main(obj: object = None) -> None:
    if sys.getfilesystemencoding() != "utf-8":
        _start_again_in_utf8()
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # Most of what a command builds lives to its end, so searching it for cycles is mostly wasted.
    gc.set_threshold(200_000)
    try:
        cli(prog_name="soundstage", obj=obj)
    except BaseException as leaving:
        from soundstage.system.shutdown import limit_shutdown

        limit_shutdown(leaving.code if isinstance(leaving, SystemExit) else 1)
        raise
    finally:
        gc.freeze()
