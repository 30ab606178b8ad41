"""`--isolation run` from end to end, with the stand-in running the container's command."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from soundstage.core.record import TrialRecord
from soundstage.trial.status import add_network_hint
from tests.support.processes import is_gone, wait_until
from tests.support.project import clean_environment
from tests.support.scenarios import counter, no_model, talk
from tests.support.upstream import chat

HANGS = """
import os, pathlib, time
pathlib.Path("pid.new").write_text(str(os.getpid()))
os.rename("pid.new", "pid")
time.sleep(600)
"""
LEAVES_A_THREAD = """
import threading, soundstage.system.shutdown

soundstage.system.shutdown.GRACE_SECONDS = 0.1
threading.Thread(target=threading.Event().wait, daemon=False).start()

class Quiet(BaseScenario):
    user = "go"
    script = []
    flow = {"model_calls": 0}
    agent = {"command": "echo done"}
    expect = {"reply": "done"}
"""
NO_NETWORK = "npm error getaddrinfo EAI_AGAIN packages.example.com"


def test_the_verdict_the_logs_and_the_results_come_through(project, engine):
    project.scenario("good", counter())
    project.scenario(
        "offline", no_model("a", "b", agent={"command": ["sh", "-c", f"echo {NO_NETWORK} >&2; false"]})
    )
    result = project.cli("run", "--isolation", "run", env=engine.env, expect=1)
    assert result.statuses == {"good": "passed", "offline": "failed"}
    assert "reach packages.example.com, but its container has no network" in result.text
    assert "`container.setup`" in (result.out / "comment.md").read_text()
    assert "\x1b" not in result.text
    assert len(engine.boxes) == 1
    assert not engine.running


def test_a_thread_that_a_world_leaves_does_not_keep_the_container(project, engine):
    project.write("scenarios/world.py", LEAVES_A_THREAD)
    project.cli("run", "--isolation", "run", env=engine.env, expect=0)
    assert not engine.running


def test_a_recording_made_in_the_container_replays_outside(project, engine, upstream):
    upstream.answer = lambda seen: chat("hi")
    project.scenario("live", {"user": "hello", "expect": {"reply": "hi"}})
    project.configure(container={"pass_env": ["OPENAI_BASE_URL"], "network": "host"})
    project.cli("record", "--isolation", "run", env=engine.env | {"OPENAI_BASE_URL": upstream.url}, expect=0)
    assert project.cli("run", expect=0).statuses == {"live": "passed"}


def test_a_terminal_gets_its_colours_and_its_bar(project, engine):
    project.scenario("good", talk())
    ours, theirs = pty.openpty()
    argv = [sys.executable, "-m", "soundstage", "run", "--isolation", "run"]
    env = clean_environment(**engine.env, TERM="xterm")
    with subprocess.Popen(argv, cwd=project.root, env=env, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        printed = b""
        with suppress(OSError):
            while data := os.read(ours, 4096):
                printed += data
    os.close(ours)
    assert process.returncode == 0
    assert b"\x1b[32m" in printed
    assert "──".encode() in printed


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_is_red_and_leaves_nothing_running(project, engine, number):
    project.write("hangs.py", HANGS)
    project.scenario("slow", talk(agent={"command": "python hangs.py", "timeout": 600}))
    process = project.start("run", "--isolation", "run", env=engine.env)
    wait_until((project.root / "pid").exists)
    process.send_signal(number)
    result = project.finish(process)
    wait_until(lambda: not engine.running)
    assert result.code == (1 if number == signal.SIGINT else -number)
    assert result.summary["passed"] is False
    assert is_gone((project.root / "pid").read_text())


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make files for another user")
def test_what_root_writes_in_a_workspace_belongs_to_its_owner(project):
    project.scenario("passes", talk())
    project.scenario("crashes", talk(agent={"command": ["sh", "-c", "kill -9 $$"]}))
    for path in (project.root, *project.root.rglob("*")):
        os.chown(path, 1001, 1001)
    project.cli("run", "-k", "passes", "--out", "results/first", expect=0)
    project.cli("run", "-k", "crashes", expect=1)
    project.cli("report", "results/first", "--out", "merged", expect=0)
    assert [path for path in project.root.rglob("*") if path.stat().st_uid != 1001] == []
    assert not list(project.root.rglob("__pycache__"))


@pytest.mark.parametrize(
    ("output", "host"),
    [
        (
            "HTTPSConnectionPool(host='tokens.example.net', port=443): NameResolutionError",
            "tokens.example.net",
        ),
        (
            "error: Failed to fetch: `https://index.example.org/simple/x/`\n Caused by: dns error",
            "index.example.org",
        ),
        ("curl: (6) Could not resolve host: example.com", "example.com"),
        ("dial tcp: lookup proxy.golang.org on [::1]:53: connection refused", "proxy.golang.org"),
        ("OSError: We couldn't connect to 'https://huggingface.co' to load the files", "huggingface.co"),
        (
            "See https://docs.example.com\ngaierror: [Errno -3] Temporary failure in name resolution",
            "the network",
        ),
        ("FileNotFoundError: https://example.com/a", None),
    ],
)
def test_a_missing_network_is_told_from_the_agents_output(output, host):
    record = TrialRecord("a", "replay", 0, "failed", output=output)
    add_network_hint(record)
    assert [each.partition(",")[0] for each in record.warnings] == [
        f"the agent tried to reach {host}"
    ] * bool(host)
