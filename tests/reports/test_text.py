import os
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from soundstage.core.plan import Plan
from soundstage.reports.commands import record_command, rerun_command, show_command
from soundstage.reports.console import render, table
from soundstage.reports.text import dollars, duration, shell_word, visible
from tests.reports.runs import HOSTILE, assert_harmless

PIECES = [":", "::", "error", "#", "##", "[", "vso", " ", "\n", "\r", "\x1b", "[31m", "\x9b", "\ud800", "'"]
nasty = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@given(st.lists(st.tuples(st.sampled_from(["plain", "red"]), nasty), max_size=3), st.booleans())
def test_no_spans_add_up_to_an_escape_or_a_log_command(spans, colour):
    line = render(spans, colour=colour)
    assert "\n" not in line
    assert_harmless(re.sub(r"\x1b\[(31|0)m", "", line) if colour else line)


def test_ordinary_text_is_left_alone():
    line = "std::vector costs 5 € ## not a command 🎬"
    assert render(line) == line


def test_colour_codes_leave_no_debris_and_other_controls_are_spelt_out():
    assert visible("\x1b[1;31mred\x1b[0m\r\n\0\x1b\ud800\u202e\t") == "red\n\\x00\\x1b\\ud800\\u202e\t"


def test_a_shell_reads_back_each_word_as_it_was_after_it_has_been_printed():
    words = [
        "plain/name",
        "row[a b]",
        "it's $(x) `y` *",
        "a::b::c",
        "##[x]'",
        "tab\there",
        "é🎬\x1b1",
        "\udcff",
    ]
    words.append(HOSTILE.replace("\0", ""))
    printed = render("printf '%s\\0' " + " ".join(map(shell_word, words)))
    echoed = subprocess.run(["bash", "-c", printed], capture_output=True, check=True).stdout
    assert echoed.split(b"\0")[:-1] == [os.fsencode(word) for word in words]


@pytest.mark.parametrize(
    ("command", "key", "expected"),
    [
        ("run", ("a/b[1]", "replay", None, 0), "soundstage run 'a/b[1]' --tier replay"),
        ("run", ("-x", "deterministic", "v", 0), "soundstage run --tier deterministic --variant v -- -x"),
        ("record", ("a", "replay", None, 0), "soundstage record a"),
        ("benchmark", ("a", "benchmark", "v", 3), "soundstage benchmark a --variant v"),
        ("judge", ("a", "judge", None, 0), "soundstage judge a"),
    ],
)
def test_the_command_that_runs_a_trial_again(command, key, expected):
    assert rerun_command(key, Plan(command, {}, [])) == expected


def test_commands_keep_the_config_and_can_start_from_the_top_of_the_repository():
    plan = Plan("run", {}, [], config="ci.yaml", directory="my app")
    keys = [(name, "replay", None, 0) for name in "abcd"] + [("a", "replay", "v", 0)]
    assert record_command(keys, plan, from_top=True) == (
        "cd 'my app' && soundstage record --stale --config ci.yaml"
        " && soundstage record a --variant v --config ci.yaml"
    )
    assert (
        show_command(("a", "benchmark", None, 0), "o")
        == "soundstage show a --tier benchmark --trial 0 --out o"
    )


def test_columns_line_up_with_wide_characters():
    lines = table(["", "n"], [["返金", "1"], ["ab", "22"]])
    assert [render(line) for line in lines] == ["         n", "  返金   1", "  ab    22"]


def test_an_unknown_or_tiny_cost_is_not_shown_as_nothing():
    assert [dollars(x) for x in (None, 0, 0.00002, 1234.5)] == ["unknown", "$0.00", "$0.000020", "$1,234.50"]
    assert [duration(x) for x in (0.012, 1.26, 119.9)] == ["12 ms", "1.3 s", "1 min 59 s"]
