"""Detect work that a trial left running, in which case the worker must not be reused."""

from __future__ import annotations

import os
import sys
import threading
import time
import warnings
from contextlib import suppress
from types import FrameType
from typing import Any

_GRACE_SECONDS = 0.05


class Leftovers:
    """Finds running threads, tasks and processes.

    It is made once the agent is imported, and threads that have not moved since belong to no trial.
    """

    def __init__(self) -> None:
        self._initial_stacks = {ident: _stack(frame) for ident, frame in sys._current_frames().items()}
        self._children = self._child_usage()

    def thread(self) -> str | None:
        deadline = time.monotonic() + _GRACE_SECONDS
        while busy := self._busy_thread():
            if time.monotonic() > deadline:
                break
            time.sleep(0.001)
        return busy

    def task(self, loop: Any) -> str | None:
        """Name a pending task or timer."""
        if (loop := idle_loop(loop)) is None:
            return None
        asyncio, deadline = sys.modules["asyncio"], time.monotonic() + _GRACE_SECONDS
        if getattr(loop, "_ready", True):
            loop.run_until_complete(asyncio.sleep(0))
        while (busy := _busy_task(asyncio, loop) or _timer(loop)) and time.monotonic() < deadline:
            loop.run_until_complete(asyncio.sleep(0.001))
        return busy

    def may_have_processes(self) -> bool:
        """False when no process was started, which spares the runner the search for them."""
        before, self._children = self._children, self._child_usage()
        if before != self._children or not hasattr(os, "waitid"):
            return True
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return False
        return True

    def _busy_thread(self) -> str | None:
        own = threading.get_ident()
        for ident, frame in sys._current_frames().items():
            if ident != own and not _awaits_work(frame) and self._initial_stacks.get(ident) != _stack(frame):
                name = next((each.name for each in threading.enumerate() if each.ident == ident), "")
                return f"the thread `{name}`"
        return None

    @staticmethod
    def _child_usage() -> tuple[float, ...]:
        import resource

        return tuple(resource.getrusage(resource.RUSAGE_CHILDREN))


def idle_loop(loop: Any) -> Any:
    """Return the worker's `loop`, or else the one that a `run_sync` may have used, if it can run."""
    asyncio = sys.modules.get("asyncio")
    if asyncio is None or (loop := loop or _current_loop(asyncio)) is None:
        return None
    return None if loop.is_closed() or loop.is_running() else loop


def _stack(frame: FrameType | None) -> list[tuple[str, int]]:
    stack = []
    while frame:
        stack.append((frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return stack


def _awaits_work(frame: FrameType) -> bool:
    """Whether it is a pool's idle thread, which waits on an empty queue.

    A wait with a time-out may be followed by work, except AnyIO's, after which the thread only ends.
    """
    if _is(frame, "concurrent.futures.thread", "_worker"):
        queue = frame.f_locals.get("work_queue")
        return queue is not None and queue.empty() and "work_item" not in frame.f_locals
    caller = frame.f_back
    if caller is None or not (_is(frame, "threading", "wait") and _is(caller, "queue", "get")):
        return False
    only_ends = caller.f_back is not None and _is(caller.f_back, "anyio._backends._asyncio", "run")
    return (only_ends or caller.f_locals["timeout"] is None) and not caller.f_locals["self"]._qsize()


def _is(frame: FrameType, module: str, function: str) -> bool:
    return frame.f_code.co_name == function and frame.f_globals.get("__name__") == module


def _current_loop(asyncio: Any) -> Any:
    with warnings.catch_warnings(), suppress(RuntimeError):
        warnings.simplefilter("ignore", DeprecationWarning)
        return asyncio.get_event_loop()
    return None


def _busy_task(asyncio: Any, loop: Any) -> str | None:
    names = [_task_name(task) for task in asyncio.all_tasks(loop) if not _awaits_item(task.get_coro())]
    return f"the asyncio task `{min(names)}`" if names else None


def _task_name(task: Any) -> str:
    name: str = task.get_name()
    return getattr(task.get_coro(), "__qualname__", name) if name.startswith("Task-") else name


def _awaits_item(coroutine: Any) -> bool:
    """Whether it waits at an empty queue, as LiteLLM's logger does. A time-out shows as a timer."""
    while frame := getattr(coroutine, "cr_frame", None):
        if _is(frame, "asyncio.queues", "get"):
            return bool(frame.f_locals["self"].empty())
        coroutine = coroutine.cr_await
    return False


def _timer(loop: Any) -> str | None:
    """Report a pending timer, except aiohttp's, which only close idle connections."""
    callbacks = (timer._callback for timer in getattr(loop, "_scheduled", ()) if not timer.cancelled())
    waiting = any(not str(getattr(each, "__module__", "")).startswith("aiohttp") for each in callbacks)
    return "an asyncio timer" if waiting else None
