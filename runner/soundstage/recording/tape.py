"""Keeping a copy of responses as they pass, without holding any of them up."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import replace

from soundstage.core.http import Disconnect, Response
from soundstage.recording.stored_response import Capture

DRAIN_SECONDS = 5.0

_Passed = asyncio.Queue[bytes | Exception | None]


class Tape:
    """A stream is read to its end even when the agent stops early, so timing leaves no trace in a fixture."""

    def __init__(self, keeps_header: Callable[[str], bool]) -> None:
        self._keeps_header = keeps_header
        self._readers: set[asyncio.Task[None]] = set()

    async def record(self, pending: Awaitable[Response], capture: Capture) -> Response:
        try:
            response = await pending
        except Disconnect:
            capture.ending = "aborted"
            raise
        capture.status = response.status
        capture.headers = {
            name: value for name, value in response.headers.items() if self._keeps_header(name)
        }
        if response.stream is None:
            capture.data += response.body
            capture.ending = None
            return response
        passed: _Passed = asyncio.Queue()
        reader = asyncio.create_task(_read(response.stream, capture, passed))
        self._readers.add(reader)
        reader.add_done_callback(self._readers.discard)
        return replace(response, stream=_relay(passed))

    async def finish(self) -> None:
        """Give unfinished streams a moment to end. Those that do not are recorded as left open."""
        if readers := set(self._readers):
            try:
                await asyncio.wait(readers, timeout=DRAIN_SECONDS)
            finally:
                for reader in readers:
                    reader.cancel()
            await asyncio.wait(readers)


async def _read(stream: AsyncGenerator[bytes, None], capture: Capture, passed: _Passed) -> None:
    try:
        async with aclosing(stream):
            async for chunk in stream:
                capture.data += chunk
                passed.put_nowait(chunk)
    except Exception as error:
        capture.ending = "aborted"
        passed.put_nowait(error)
    else:
        capture.ending = None
    finally:
        passed.put_nowait(None)


async def _relay(passed: _Passed) -> AsyncGenerator[bytes, None]:
    while (item := await passed.get()) is not None:
        if isinstance(item, Exception):
            raise item
        yield item
