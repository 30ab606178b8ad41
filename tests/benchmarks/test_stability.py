import pytest

from benchmarks.stability.run import measure

SCENARIO = {"user": "Hi", "script": [], "flow": {"model_calls": 0}, "expect": {"reply": "Hello"}}
FLAKY_AGENT = """
    from pathlib import Path

    def run(task):
        with Path("runs").open("a") as runs:
            runs.write(".")
            return "Oops" if runs.tell() == 3 else "Hello"
"""


def test_one_changed_verdict_is_named_and_fails_the_benchmark(project, capsys):
    project.write("agent.py", FLAKY_AGENT)
    project.scenario("greeting", SCENARIO)

    assert not measure(project.root, [], runs=2, load=1)

    printed = capsys.readouterr().out
    assert "greeting (deterministic): was passed" in printed
    assert "1 of 2 runs gave the same verdicts on 1 trials" in printed


def test_a_suite_that_is_always_red_does_not_count_as_stable(project):
    project.write("agent.py", "def run(task): return 'Oops'")
    project.scenario("greeting", SCENARIO)

    with pytest.raises(SystemExit, match="red before any load"):
        measure(project.root, [], runs=1, load=0)
