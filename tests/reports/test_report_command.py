import json
import subprocess
import sys

import pytest

from soundstage.core.plan import Shard
from tests.reports.runs import benchmark, conclude_run, failed, passed, write_run
from tests.support.project import clean_environment


def summary(folder):
    return json.loads((folder / "summary.json").read_bytes())


def bare(path, *statuses):
    lines = [{"scenario": f"s{n}", "tier": "replay", "trial": 0, "status": x} for n, x in enumerate(statuses)]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def test_it_merges_folders_and_bare_files(soundstage, tmp_path):
    write_run(tmp_path / "one", [passed("a")])
    result = soundstage("report", "one", bare(tmp_path / "other.jsonl", "passed", "failed"), "--out", "all")
    assert result.exit_code == 1
    assert "1 failed, 2 passed" in result.output
    assert summary(tmp_path / "all")["trials"] == 3


def test_a_shard_alone_has_its_own_verdict_but_a_merge_needs_them_all(soundstage, tmp_path):
    for index in (1, 2):
        assert (
            conclude_run(write_run(tmp_path / f"s{index}", [passed(f"a{index}")], shard=Shard(index, 2))) == 0
        )
    assert soundstage("report", "s1", "s2").exit_code == 0
    assert soundstage("report", "s1").exit_code == 1
    assert soundstage("report", "soundstage-results").exit_code == 1


def test_the_output_may_be_an_input_and_the_baseline(soundstage, tmp_path):
    out = write_run(tmp_path / "soundstage-results", [failed("a")])
    write_run(tmp_path / "more", [passed("b")])
    result = soundstage("report", out, "more", "--baseline", out)
    assert "caused by the executed call" in result.output
    assert summary(out)["counts"]["passed"] == summary(out)["counts"]["failed"] == 1
    assert summary(out)["comparison"]["added"] == ["b"]


def test_live_results_in_the_output_folder_are_moved_aside(soundstage, tmp_path):
    write_run(tmp_path / "soundstage-results", benchmark({None: {"a": 1}}))
    result = soundstage("report", bare(tmp_path / "other.jsonl", "passed"))
    (aside,) = tmp_path.glob("soundstage-results-*")
    assert aside.name in result.output
    assert len((aside / "trials.jsonl").read_text().splitlines()) == 10


@pytest.mark.parametrize(
    "flags", [["missing"], ["bad.jsonl"], ["--baseline", "missing"], ["--history", "missing"]]
)
def test_bad_input_exits_2_even_when_only_reporting_and_nothing_is_lost(soundstage, tmp_path, flags):
    out = write_run(tmp_path / "soundstage-results", [passed()])
    (tmp_path / "bad.jsonl").write_text("not json\n")
    before = {path: path.read_bytes() for path in out.iterdir()}
    result = soundstage("report", out, "--report-only", *flags)
    assert result.exit_code == 2
    assert flags[-1] in result.output
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_a_baseline_and_a_history_give_a_regression_and_a_trend(soundstage, tmp_path):
    for day in (1, 2):
        write_run(tmp_path / f"past/{day}", benchmark({None: {"a": 1}}), started=f"2026-01-0{day}T00:00:00Z")
    write_run(tmp_path / "now", benchmark({None: {"a": 0}}))
    result = soundstage("report", "now", "--baseline", "past/2", "--history", "past", "--report-only")
    written = summary(tmp_path / "soundstage-results")
    assert (result.exit_code, written["passed"]) == (0, False)
    assert written["comparison"]["outcome"] == "regression"
    assert [point["pass_rate"] for point in written["trend"]] == [1, 1, 0]


def test_it_reads_no_config_and_imports_nothing_from_the_workspace(tmp_path):
    for name in ("junit_xml", "six", "agent"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported from the workspace')")
    (tmp_path / "soundstage.yaml").write_text("{ broken")
    command = ["soundstage", "report", bare(tmp_path / "a.jsonl", "passed")]
    done = subprocess.run(command, cwd=tmp_path, env=clean_environment(), capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_reader_that_has_left_changes_neither_the_reports_nor_the_exit_code(tmp_path):
    command = [sys.executable, "-m", "soundstage", "report", bare(tmp_path / "a.jsonl", "passed")]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    assert summary(tmp_path / "soundstage-results")["passed"]
