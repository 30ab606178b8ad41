"""Running commands side by side and measuring them."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import psutil

SOUNDSTAGE = str(Path(sys.executable).with_name("soundstage"))
_KEPT = ("PATH", "HOME", "LANG", "TMPDIR")


@dataclass(frozen=True)
class Work:
    folder: Path
    commands: Sequence[Sequence[object]]
    """They run at the same time, and each must exit with `code`."""
    variables: Mapping[str, str] = field(default_factory=dict)
    code: int = 0


@dataclass(frozen=True)
class Measure:
    seconds: float
    own_cpu: float
    """Processor time of the first command's own process."""
    all_cpu: float
    """That of all the commands, and of the processes that they waited for."""
    largest_megabytes: float
    """The exact peak of the largest of those processes."""
    runner_megabytes: float
    """The peak of the first command and its forks, with shared pages counted once."""
    all_megabytes: float


def cores_for(scenarios: int) -> int:
    """How many processes to split this many scenarios over."""
    return min(scenarios, len(os.sched_getaffinity(0)))


def measure(work: Work, *, memory: bool = False) -> Measure:
    variables = {name: os.environ[name] for name in _KEPT if name in os.environ} | dict(work.variables)
    peaks, done = [0.0, 0.0], threading.Event()
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        running = [
            subprocess.Popen(list(map(str, words)), cwd=work.folder, env=variables, stdout=log, stderr=log)
            for words in work.commands
        ]
        first = psutil.Process(running[0].pid)
        if memory:
            threading.Thread(target=_watch, args=(first, peaks, done)).start()
        os.waitid(os.P_PID, first.pid, os.WEXITED | os.WNOWAIT)
        own_cpu = sum(first.cpu_times()[:2])
        usages = list(map(_wait, running))
        seconds = time.perf_counter() - started
        done.set()
        if any(each.returncode != work.code for each in running):
            log.seek(0)
            sys.exit(f"{work.commands[0]} failed:\n{log.read()[-4000:].decode(errors='replace')}")
    all_cpu = sum(each.ru_utime + each.ru_stime for each in usages)
    return Measure(seconds, own_cpu, all_cpu, max(each.ru_maxrss for each in usages) * 1024 / 1e6, *peaks)


def _wait(process: "subprocess.Popen[bytes]") -> resource.struct_rusage:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage


def _watch(first: psutil.Process, peaks: list[float], done: threading.Event) -> None:
    while not done.wait(0.5):
        with suppress(psutil.Error):
            family = [first, *first.children(recursive=True)]
            sizes = [
                (each.cmdline() == first.cmdline(), each.memory_full_info().pss / 1e6) for each in family
            ]
            peaks[0] = max(peaks[0], sum(size for ours, size in sizes if ours))
            peaks[1] = max(peaks[1], sum(size for _, size in sizes))


def side_by_side(works: Mapping[str, Work], rounds: int, *, memory: bool = False) -> dict[str, Measure]:
    """Each round runs every work once, so that a busy moment hits them alike. The median of each figure."""
    return medians([works] * rounds, memory=memory)


def medians(rounds: Sequence[Mapping[str, Work]], *, memory: bool = False) -> dict[str, Measure]:
    taken = [{name: measure(work, memory=memory) for name, work in works.items()} for works in rounds]
    return {
        name: Measure(
            *map(statistics.median, zip(*(vars(each[name]).values() for each in taken), strict=True))
        )
        for name in rounds[0]
    }


@contextmanager
def watching(folder: Path, command: Sequence[str]) -> Iterator[Callable[[str], None]]:
    """Start a command that keeps running. Gives a function that waits for a line with this start."""
    variables = {name: os.environ[name] for name in _KEPT if name in os.environ}
    with subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.PIPE, text=True) as process:

        def wait_for(start: str) -> None:
            seen = []
            for line in process.stdout or ():
                if line.startswith(start):
                    return
                seen.append(line)
                if line.startswith("Watching"):
                    break
            sys.exit(f"{command} printed no line that starts with {start!r}:\n{''.join(seen)}")

        try:
            yield wait_for
        finally:
            process.terminate()


def is_offline() -> bool:
    return [name for name, interface in psutil.net_if_stats().items() if interface.isup] == ["lo"]


def run_offline(command: Sequence[str]) -> NoReturn:
    """Become this command, in a network namespace with loopback only."""
    start = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    os.execvp(start[0], [*start, *command])


@contextmanager
def canned_model(seconds_per_call: float = 0) -> Iterator[dict[str, str]]:
    """Gives the variables that point an agent at it."""
    command = [sys.executable, str(Path(__file__).with_name("canned.py")), str(seconds_per_call)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            url = f"http://127.0.0.1:{int(server.stdout.readline())}"
            yield {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "canned", "SOUNDSTAGE_TOOLS_URL": url}
        finally:
            server.kill()
