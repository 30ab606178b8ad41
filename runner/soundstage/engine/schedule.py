"""Sharing a run's trials between one runner for each core."""

import asyncio
import gc
import json
import os
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NoReturn

from soundstage.core.plan import PlannedTrial
from soundstage.core.record import TrialRecord
from soundstage.engine.run import Run
from soundstage.engine.runner import STOP_SIGNALS, Job, Runner
from soundstage.engine.store import TrialWriter
from soundstage.system.spawn import unreaped

Advance = Callable[[str, str, str, str | None], None]
"""Told the scenario, tier, status and variant of each trial that ends."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def execute(
    run: Run, trials: Sequence[PlannedTrial], job: Job, writer: TrialWriter, advance: Advance
) -> None:
    """Play every trial, or set `run.stopped`. Each record is on disk as soon as its trial ends."""
    lanes = max(1, min(run.jobs, len(trials)))
    runners = 1 if run.may_go_live else min(lanes, cores())
    shares = [len(range(number, lanes, runners)) for number in range(runners)]

    def finished(record: TrialRecord) -> None:
        writer.add(record)
        advance(record.scenario, record.tier, record.status, record.variant)

    # A signal that comes before the handlers are in place waits for them.
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    # A trial's garbage is best freed at once, while its memory is still in the processor's cache.
    gc.freeze()
    gc.set_threshold(1000)
    with tempfile.TemporaryFile(dir=run.venue.scratch) as counter:
        queue = _take(trials, counter.fileno())
        forks: dict[int, socket.socket] = {}
        for share in shares[1:]:
            ours, theirs = socket.socketpair()
            sys.stdout.flush()
            if (pid := os.fork()) == 0:
                for other in (ours, *forks.values()):
                    other.close()
                _work_in_fork(run, job, queue, writer, share, theirs)
            theirs.close()
            forks[pid] = ours
            unreaped.add(pid)
        asyncio.run(_lead(Runner(run, job, queue, finished), shares[0], forks, advance))


def _take(trials: Sequence[PlannedTrial], counter: int) -> Iterator[PlannedTrial]:
    """Forks share a file's offset and the kernel moves it atomically, so each trial is taken once."""
    while (index := os.lseek(counter, 1, os.SEEK_CUR) - 1) < len(trials):
        yield trials[index]


async def _lead(runner: Runner, lanes: int, forks: dict[int, socket.socket], advance: Advance) -> None:
    def interrupt(reason: str) -> None:
        runner.interrupt(reason)
        for line in forks.values():
            with suppress(OSError):
                line.shutdown(socket.SHUT_WR)

    async def follow(pid: int, line: socket.socket) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=line)
        with suppress(ConnectionError, ValueError):
            async for text in reader:
                news = json.loads(text)
                if isinstance(news, str):
                    interrupt(news)
                else:
                    advance(*news)
        writer.close()
        unreaped.discard(pid)
        with suppress(ChildProcessError):
            os.waitpid(pid, 0)

    _on_signals(interrupt)
    await asyncio.gather(runner.work(lanes), *(follow(*fork) for fork in forks.items()))


def _work_in_fork(
    run: Run, job: Job, queue: Iterator[PlannedTrial], writer: TrialWriter, lanes: int, line: socket.socket
) -> NoReturn:
    def tell(news: object) -> None:
        with suppress(OSError):
            line.sendall(json.dumps(news).encode() + b"\n")

    def finished(record: TrialRecord) -> None:
        writer.add(record)
        tell([record.scenario, record.tier, record.status, record.variant])

    async def work() -> None:
        def orphaned() -> None:
            loop.remove_reader(line)
            runner.interrupt("it was interrupted")

        loop, runner = asyncio.get_running_loop(), Runner(run, job, queue, finished)
        loop.add_reader(line, orphaned)
        _on_signals(runner.interrupt)
        await runner.work(lanes)
        if run.stopped:
            tell(run.stopped)

    try:
        unreaped.clear()
        run.venue = run.venue.for_fork()
        asyncio.run(work())
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _on_signals(interrupt: Callable[[str], None]) -> None:
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:
            asyncio.get_running_loop().add_signal_handler(number, interrupt, "it was interrupted")
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
