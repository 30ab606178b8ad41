"""A runner is one process with its own gateway and lanes. It plays trials until none is left."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass

from soundstage.agents.forkserver import ForkServers
from soundstage.agents.launcher import Launcher, LocalLauncher
from soundstage.core.errors import SoundstageError
from soundstage.core.plan import PlannedTrial
from soundstage.core.record import TrialRecord
from soundstage.engine.gateway import Gateway
from soundstage.engine.lane import Lane
from soundstage.engine.run import Run
from soundstage.system.family import adopts_orphans

Job = Callable[[Lane, PlannedTrial], Awaitable[TrialRecord]]
"""What a command does with one planned trial."""

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_LANES_WORTH_FORKING = 6


@dataclass
class Runner:
    run: Run
    job: Job
    trials: Iterator[PlannedTrial]
    finished: Callable[[TrialRecord], None]

    def __post_init__(self) -> None:
        self._playing: set[asyncio.Task[TrialRecord]] = set()

    def interrupt(self, reason: str) -> None:
        """Abandon the trials under way. They get no record, which the verdict counts as an error."""
        self.run.stopped = self.run.stopped or reason
        while self._playing:
            self._playing.pop().cancel()

    async def work(self, lanes: int) -> None:
        run, early = self.run, self.run.venue.early
        forks = ForkServers() if lanes >= _LANES_WORTH_FORKING and adopts_orphans() else None
        local = LocalLauncher(early and (early.launch, early.spawned), forks)
        launcher: Launcher = run.sandbox() if run.sandbox else local
        try:
            async with Gateway(run.venue.listener) as gateway, asyncio.TaskGroup() as group:
                for number in range(lanes):
                    address = early.address if early and number == 0 else None
                    group.create_task(self._drive(Lane(run, gateway, launcher, address)))
                for _ in range(3):  # Each lane opens its first trial before any request is accepted.
                    await asyncio.sleep(0)
                await gateway.serve()
        finally:
            if forks:
                await forks.close()
            await run.close()

    async def _drive(self, lane: Lane) -> None:
        try:
            while self.run.may_continue() and (planned := next(self.trials, None)):
                self._playing.add(playing := asyncio.ensure_future(self._play(lane, planned)))
                try:
                    self.finished(await playing)
                except asyncio.CancelledError:
                    if self.run.stopped is None:
                        raise
                except SoundstageError as error:
                    self.interrupt(" ".join(str(error).split()).rstrip("."))
                self._playing.discard(playing)
        finally:
            await lane.close()

    async def _play(self, lane: Lane, planned: PlannedTrial) -> TrialRecord:
        try:
            return await self.job(lane, planned)
        except SoundstageError as error:
            about = self.run.suite.entries[planned.scenario].planned
            return TrialRecord(
                planned.scenario,
                planned.tier,
                planned.trial,
                "error",
                variant=planned.variant,
                critical=about.critical,
                reason=str(error),
                file=about.file,
                line=about.line,
            )
