"""The real commands accept each `soundstage …` line in the manual, and docs/cli.md names all their flags."""

import re
import shlex

import click
import pytest

from soundstage.cli.main import COMMANDS, cli
from tests.docs.pages import BLOCKS, PAGES, prose, read

_IN_A_BLOCK = re.compile(r"(?:^|\$ |&& |exec |- |=\S* |again: )soundstage +([^\n'&|]*)", re.MULTILINE)
_IN_PROSE = re.compile(r"(?:`|\$\()soundstage +([^`)\\]*)")
_PLACEHOLDERS = {"COMMAND": "run", "N": "1"}


def parse(line):
    """Raises what `click` would print for a bad line. No command runs."""
    words = [_PLACEHOLDERS.get(word, word) for word in shlex.split(line, comments=True)]
    command = cli
    while words and isinstance(command, click.Group) and not words[0].startswith("-"):
        _, command, words = command.resolve_command(click.Context(command), words)
    if words != ["--help"] and not (isinstance(command, click.Group) and not words):
        command.make_context("soundstage", words)


def lines_in_blocks(page):
    return [line for block in BLOCKS if block.page == page for line in _IN_A_BLOCK.findall(block.text)]


@pytest.mark.parametrize(("page", "line"), [(page, line) for page in PAGES for line in lines_in_blocks(page)])
def test_a_command_in_a_block_parses(page, line):
    parse(line)


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_in_prose_parse(page):
    for line in _IN_PROSE.findall(prose(page)):
        try:
            parse(line)
        except click.MissingParameter:
            assert " " not in line.strip(), f"only a command's bare name may lack its arguments: {line}"


@pytest.mark.parametrize("line", ["rn", "run --trials 3", "run --tier judge", "fixtures lst", "show"])
def test_a_wrong_command_does_not_parse(line):
    with pytest.raises(click.UsageError):
        parse(line)


def flags_in(text):
    return set(re.findall(r"`(--?[a-z-]+)", text))


@pytest.mark.parametrize("name", COMMANDS)
def test_the_table_of_commands_has_each_flag_and_no_other(name):
    table, shared = read("docs/cli.md").split("## Exit codes")[0].split("## Shared flags")
    rows = dict(re.findall(r"^\| `(\w+).*\|(.*)\|$", table, re.MULTILINE))
    listed = flags_in(rows[name]) | (flags_in(rows["benchmark"]) if "`benchmark`" in rows[name] else set())
    options = [each for each in cli.get_command(click.Context(cli), name).params if each.opts[0][0] == "-"]
    real = {(option.secondary_opts or option.opts)[0] for option in options}
    assert listed <= real <= listed | flags_in(shared)
