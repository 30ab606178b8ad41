"""Where an agent's process runs: on this machine, or in a sandbox that stands in for it."""

import asyncio
from typing import Protocol

from soundstage.agents.address import Address
from soundstage.agents.surroundings import Launch
from soundstage.system.processes import Child, start_process
from soundstage.system.spawn import Spawned


class Process(Protocol):
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader
    returncode: int | None

    async def wait(self) -> int: ...

    def offspring(self) -> set[int]: ...

    async def end(self, grace: float = 1.0) -> list[int]: ...


class Launcher(Protocol):
    keeps_warm: bool
    """Whether one process may serve several trials."""

    async def start(self, launch: Launch, address: Address) -> Process:
        """Raises `OSError` when the program cannot start, and `ScenarioError` when the launcher broke."""

    async def release(self, address: Address) -> None:
        """Nothing will run at this address again."""


class LocalLauncher:
    keeps_warm = True

    def __init__(self, early: tuple[Launch, Spawned] | None = None) -> None:
        """`early` is a process that is already running, to be used if exactly it is asked for."""
        self._early = early

    async def start(self, launch: Launch, address: Address) -> Process:
        if self._early and self._early[0].env["SOUNDSTAGE_WORKSPACE"] == str(address.workspace):
            (started, spawned), self._early = self._early, None
            child = await Child.attach(spawned)
            if started == launch:
                return child
            await child.end(0)
        return await start_process(launch.argv, cwd=launch.cwd, env=launch.env)

    async def release(self, address: Address) -> None:
        if self._early and self._early[0].env["SOUNDSTAGE_WORKSPACE"] == str(address.workspace):
            (_, spawned), self._early = self._early, None
            await (await Child.attach(spawned)).end(0)
