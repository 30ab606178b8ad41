"""The loopback server behind every URL that an agent is given."""

import asyncio
import logging
import socket
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from soundstage.core.evidence import Evidence
from soundstage.core.http import Disconnect, Request, Response, Service, json_response
from soundstage.core.record import Check

MAX_BODY_BYTES = 64 * 2**20
_FINAL = {"x-should-retry": "false"}
_STREAM_END_SECONDS = 0.25
_LISTENING = "an MCP client's idle stream"


@dataclass(slots=True)
class Stage:
    """What answers at one address during one trial."""

    services: dict[str, Service]
    """By the path below the address: `model`, `tools`, `mcp`, `mcp/NAME` and `http/NAME`."""
    evidence: Evidence
    requests: int = 0
    pending: dict["asyncio.Task[Any]", str] = field(default_factory=dict)

    def find(self, path: str) -> tuple[str, str]:
        """The name of the service that a path belongs to, and the rest of the path."""
        first, _, rest = path.partition("/")
        name = f"{first}/{rest.partition('/')[0]}"
        name = name if name in self.services or first == "http" else first
        return name, path[len(name) :]


class Gateway:
    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener
        self.port: int = listener.getsockname()[1]
        self._stages: dict[str, Stage] = {}

    async def __aenter__(self) -> "Gateway":
        quiet = logging.Logger("gateway", logging.CRITICAL)
        self._protocol = web.Server(
            self._handle,
            handler_cancellation=True,
            access_log=None,
            logger=quiet,
            keepalive_timeout=86400,
            max_line_size=2**17,
            max_field_size=2**17,
        )
        loop = asyncio.get_running_loop()
        self._server = await loop.create_server(self._protocol, sock=self._listener, start_serving=False)
        return self

    async def __aexit__(self, *error: object) -> None:
        self._server.close()
        for connection in self._protocol.connections:
            connection.force_close()

    async def serve(self) -> None:
        """Until this is called requests wait, so a worker that started early finds its first trial open."""
        await self._server.start_serving()

    def open(self, token: str, stage: Stage) -> None:
        self._stages[token] = stage

    async def close(self, token: str) -> bool:
        """Stop answering at an address and close its services. True when no request had to be cut off."""
        stage = self._stages.pop(token)
        # A client that has read a stream's last event does not wait for the stream to close.
        if streams := [task for task, name in stage.pending.items() if name == "model"]:
            await asyncio.wait(streams, timeout=_STREAM_END_SECONDS)
        cut = [task for task, name in stage.pending.items() if name != _LISTENING]
        await _cancel(cut)
        for name, service in stage.services.items():
            try:
                await service.close()
            except Exception as error:
                stage.evidence.errors.append(f"the runner broke while closing /{name}: {error!r}")
        if stage.pending:
            await _cancel(list((await asyncio.wait(stage.pending, timeout=_STREAM_END_SECONDS))[1]))
        return not cut

    async def _handle(self, incoming: web.BaseRequest) -> web.StreamResponse:
        target, _, query = incoming.raw_path.partition("?")
        token, _, path = target[1:].partition("/")
        if (stage := self._stages.get(token)) is None:
            return _whole(_refusal(410, "no trial is running at this address"))
        name, rest = stage.find(path)
        if name not in stage.services:
            return _whole(_refusal(404, f"nothing is served at /{name}, only {', '.join(stage.services)}"))
        task = asyncio.current_task()
        assert task
        stage.requests += 1
        listens = name.startswith("mcp") and incoming.method in ("GET", "PUT")
        stage.pending[task] = _LISTENING if listens else name
        try:
            if (body := await _read_body(incoming)) is None:
                return _whole(_too_large(stage.evidence))
            headers = {key.lower(): value for key, value in incoming.headers.items()}
            response = await stage.services[name].handle(Request(incoming.method, rest, query, headers, body))
            return await _stream(incoming, response, response.stream) if response.stream else _whole(response)
        except (Disconnect, ConnectionError):
            return await _abort(incoming)
        except Exception as error:
            stage.evidence.errors.append(f"the runner broke while serving /{name}: {error!r}")
            stage.evidence.stop("error")
            return await _abort(incoming)
        finally:
            del stage.pending[task]


async def _cancel(tasks: list["asyncio.Task[Any]"]) -> None:
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks, timeout=5)


async def _read_body(incoming: web.BaseRequest) -> bytes | None:
    if (incoming.content_length or 0) > MAX_BODY_BYTES:
        return None
    if incoming.headers.get("expect", "").lower() == "100-continue" and incoming.transport:
        incoming.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    chunks, size = [], 0
    while chunk := await incoming.content.readany():
        chunks.append(chunk)
        if (size := size + len(chunk)) > MAX_BODY_BYTES:
            return None
    return b"".join(chunks)


def _too_large(evidence: Evidence) -> Response:
    message = f"the agent sent a request of more than {MAX_BODY_BYTES >> 20} MB"
    evidence.checks.append(Check("agent.request", "limit", False, message=message))
    return _refusal(413, message)


def _refusal(status: int, message: str) -> Response:
    return json_response({"error": {"message": f"soundstage: {message}"}}, status, _FINAL)


def _whole(response: Response) -> web.Response:
    return web.Response(status=response.status, headers=response.headers, body=response.body)


async def _stream(
    incoming: web.BaseRequest, response: Response, chunks: AsyncGenerator[bytes, None]
) -> web.StreamResponse:
    outgoing = web.StreamResponse(status=response.status, headers=response.headers)
    async with aclosing(chunks):
        await outgoing.prepare(incoming)
        async for chunk in chunks:
            await outgoing.write(chunk)
    return outgoing


async def _abort(incoming: web.BaseRequest) -> web.StreamResponse:
    if transport := incoming.transport:
        with suppress(OSError):
            transport.abort()
    return web.Response(status=500)
