"""Makes the calls that one model answer asks for reach the world in a fixed order.

Agents run such calls at once, so their results would otherwise depend on which one wins the race.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from soundstage.checks.tool_names import bare_name
from soundstage.core.conversation import ToolCall
from soundstage.core.evidence import Evidence
from soundstage.core.transcript import ModelTurn

WAIT_SECONDS = 1.0
"""How long a call waits for those ahead of it, which the agent may make later or never."""
REPLAY_WAIT_SECONDS = 2.0
"""Longer, so that a call that was only just in time when it was recorded is in time again."""


@dataclass(slots=True)
class _Batch:
    """The calls of one answer, each known by its position there."""

    turn: ModelTurn
    passed: list[int] = field(default_factory=list)
    """Those that have reached the world, in that order."""
    waiting: set[int] = field(default_factory=set)
    given_up: set[int] = field(default_factory=set)
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    def open_calls(self) -> list[tuple[int, ToolCall]]:
        taken = {*self.passed, *self.waiting}
        return [(at, call) for at, call in enumerate(self.turn.calls) if at not in taken]


class CallOrder:
    def __init__(
        self,
        evidence: Evidence,
        tools: Collection[str],
        update_turns: Callable[[], None],
        wait_seconds: float,
    ) -> None:
        """Calls go in the order written, unless the fixture holds the `exceptions` of its recording."""
        self._evidence, self._tools, self._update_turns = evidence, tools, update_turns
        self._wait_seconds = wait_seconds
        self._batches: list[_Batch] = []
        self._latest: dict[int, _Batch] = {}
        """By conversation."""
        self._events_read = 0

    async def wait_for_turn(self, name: str, arguments: Any) -> None:
        """Return once the calls ahead of this one have come, or the wait for them is over."""
        self._read_transcript()
        if (found := self._find(name, arguments)) is None:
            return
        batch, position = found
        batch.waiting.add(position)
        try:
            if self._ahead(batch, position):
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._wait_seconds):
                        await _until(batch, lambda: not self._ahead(batch, position))
                # Those that are here keep their order among themselves.
                batch.given_up |= self._ahead(batch, position) - batch.waiting
                _wake(batch)
                await _until(batch, lambda: not self._ahead(batch, position) & batch.waiting)
        finally:
            batch.waiting.discard(position)
            batch.passed.append(position)
            _wake(batch)

    def exceptions(self) -> dict[str, list[int]]:
        """The order in which calls came, from 1, for each answer where it was not the expected one."""
        self._read_transcript()
        return {
            name: [position + 1 for position in batch.passed]
            for name, batch in self._named().items()
            if batch.passed and batch.passed != self._as_written(batch, batch.passed)
        }

    def _read_transcript(self) -> None:
        self._update_turns()
        for event in self._evidence.transcript[self._events_read :]:
            if isinstance(event, ModelTurn):
                self._batches.append(_Batch(event))
                self._latest[event.thread] = self._batches[-1]
        self._events_read = len(self._evidence.transcript)

    def _find(self, name: str, arguments: Any) -> tuple[_Batch, int] | None:
        """The requested call that this one carries out. The agent's code may have renamed it and its keys."""
        best, found = (False, 0), None
        for batch in self._latest.values():
            for position, call in batch.open_calls():
                tool = bare_name(call.name, self._tools)
                if tool == name and call.arguments == arguments:
                    return batch, position
                if tool == name or tool not in self._tools:
                    shared = (_values(arguments) & _values(call.arguments)).total()
                    likeness = (tool == name, shared)
                    if likeness > best:
                        best, found = likeness, (batch, position)
        return found

    def _ahead(self, batch: _Batch, position: int) -> set[int]:
        """The calls that should come before this one and have not."""
        if len(batch.turn.calls) < 2:
            return set()
        order = self._as_recorded(batch) or self._as_written(batch, [*batch.passed, *batch.waiting])
        earlier = order[: order.index(position)] if position in order else []
        return set(earlier) - batch.given_up - set(batch.passed)

    def _as_written(self, batch: _Batch, seen: Collection[int]) -> list[int]:
        """The calls that are expected at the world: to its tools, or to one that was seen to use them."""
        calls = batch.turn.calls
        names = {call.name for position, call in enumerate(calls) if position in seen}
        return [
            position
            for position, call in enumerate(calls)
            if call.name in names or bare_name(call.name, self._tools) in self._tools
        ]

    def _as_recorded(self, batch: _Batch) -> list[int]:
        recorded = self._evidence.call_order
        names = (name for name, each in self._named().items() if each is batch) if recorded else ()
        return [number - 1 for name in names for number in recorded.get(name, ())]

    def _named(self) -> dict[str, _Batch]:
        """Each answer with several calls, by its first call's id. Some models reuse ids or give none."""
        named, uses = {}, Counter[str]()
        for batch in self._batches:
            if len(calls := batch.turn.calls) > 1:
                uses[name := calls[0].id or calls[0].name] += 1
                named[name if uses[name] == 1 else f"{name} #{uses[name]}"] = batch
        return named


async def _until(batch: _Batch, condition: Callable[[], bool]) -> None:
    while not condition():
        await batch.changed.wait()


def _wake(batch: _Batch) -> None:
    batch.changed.set()
    batch.changed.clear()


def _values(arguments: Any) -> Counter[str]:
    """The plain values at any depth, as text, since a route's path and form turn numbers into text."""
    values, waiting = Counter[str](), [arguments]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value
        else:
            values[str(value)] += 1
    return values
