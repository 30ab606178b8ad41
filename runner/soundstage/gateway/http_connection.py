"""One HTTP/1.1 connection to the gateway, parsed by llhttp.

A web framework costs more to import, and more for each request, than all else that a short run does.
"""

import asyncio
import socket
import zlib
from collections import deque
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import aclosing
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, Protocol, cast

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser

from soundstage.core.http import Response

MAX_BODY_BYTES = 64 * 2**20
MAX_HEAD_BYTES = 2**20
HTTP2_PREFACE = b"PRI "

_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_FRAMING = ("content-length", "transfer-encoding", "connection")


@dataclass(slots=True)
class Incoming:
    method: str = ""
    target: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    body: bytearray | None = field(default_factory=bytearray)
    """Decompressed. None when it is too large."""
    keep_alive: bool = True

    def add_body(self, piece: bytes) -> None:
        if self.body is not None:
            self.body += piece
            if len(self.body) > MAX_BODY_BYTES:
                self.body = None

    def decompress(self) -> None:
        if self.body and self.headers.get("content-encoding", "").lower() in ("gzip", "deflate"):
            whole = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(self.body, MAX_BODY_BYTES + 1)
            self.body = bytearray(whole) if len(whole) <= MAX_BODY_BYTES else None


class Responder(Protocol):
    """Where a request came from: an HTTP/1.1 connection, or one stream of HTTP/2."""

    async def respond(self, incoming: Incoming, response: Response) -> None: ...

    def abort(self) -> None: ...


Handler = Callable[[Incoming, Any], Coroutine[Any, Any, None]]
"""It is given the request and its `Responder`."""


class Connection(asyncio.Protocol):
    """Gives each request to `handle` in a task of its own, which is cancelled when the client hangs up."""

    def __init__(
        self,
        handle: Handler,
        everyone: set["Connection"],
        http2: Callable[[], asyncio.Protocol] | None = None,
    ) -> None:
        """`http2` takes over a connection whose client starts in HTTP/2, as AWS's for JavaScript does."""
        self._handle, self._everyone, self._http2 = handle, everyone, http2
        self._parser = HttpRequestParser(self)
        self._reading, self._head_bytes = Incoming(), 0
        self._waiting: deque[Incoming] = deque()
        self._task: asyncio.Task[None] | None = None
        self._writable = asyncio.Event()
        self._writable.set()
        self._after_connect: bytes | None = None
        """What has come since a CONNECT that is not answered yet."""
        self._tunnel: asyncio.Protocol | None = None

    async def respond(self, incoming: Incoming, response: Response) -> None:
        bodiless = is_bodiless(response, incoming)
        if response.stream:
            async with aclosing(response.stream):
                self.transport.write(_head(response, incoming))
                if not bodiless:
                    await self._stream(response.stream, chunked=incoming.keep_alive)
        else:
            head = _head(response, incoming)
            self.transport.write(head if bodiless else head + response.body)
        if not incoming.keep_alive:
            self.transport.close()

    def abort(self) -> None:
        self.transport.abort()

    def hand_over(self, tunnel: asyncio.Protocol, answer: bytes) -> None:
        """Send `answer`, as to a CONNECT, and leave all that follows to `tunnel`."""
        self._tunnel = tunnel
        self.transport.write(answer)
        tunnel.connection_made(self.transport)
        if self._after_connect:
            tunnel.data_received(self._after_connect)

    async def _stream(self, chunks: AsyncGenerator[bytes, None], *, chunked: bool) -> None:
        async for chunk in chunks:
            if self.transport.is_closing():
                raise ConnectionResetError
            if chunk:
                self.transport.write(b"%x\r\n%b\r\n" % (len(chunk), chunk) if chunked else chunk)
                await self._writable.wait()
        if chunked:
            self.transport.write(b"0\r\n\r\n")

    def _take(self, incoming: Incoming) -> None:
        self._waiting.append(incoming)
        if self._task is None:
            self._start_next()

    def _start_next(self) -> None:
        self._task = None
        if self._waiting and not self.transport.is_closing():
            self._task = asyncio.create_task(self._answer(self._waiting.popleft()))

    async def _answer(self, incoming: Incoming) -> None:
        try:
            await self._handle(incoming, self)
        finally:
            self._start_next()

    # Called by the event loop.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._everyone.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._everyone.discard(self)
        if self._task:
            self._task.cancel()
        if self._tunnel:
            self._tunnel.connection_lost(exc)

    def pause_writing(self) -> None:
        self._writable.clear()
        if self._tunnel:
            self._tunnel.pause_writing()

    def resume_writing(self) -> None:
        self._writable.set()
        if self._tunnel:
            self._tunnel.resume_writing()

    def data_received(self, data: bytes) -> None:
        if self._http2 and data.startswith(HTTP2_PREFACE):
            self.hand_over(self._http2(), b"")
        self._http2 = None
        if self._tunnel:
            self._tunnel.data_received(data)
        elif self._after_connect is None:
            self._parse(data)
        else:
            self._after_connect += data

    def _parse(self, data: bytes) -> None:
        if not self._reading.method:
            self._head_bytes += len(data)
        try:
            self._parser.feed_data(data)
        except HttpParserUpgrade as upgrade:
            if self._reading.method == "CONNECT":
                self._after_connect, self._reading.keep_alive = data[upgrade.args[0] :], False
                self._take(self._reading)
            else:
                self._decline_upgrade(data[upgrade.args[0] :])
        except HttpParserError:
            self._head_bytes = MAX_HEAD_BYTES + 1
        if self._head_bytes > MAX_HEAD_BYTES:
            self.transport.write(_head(Response(400), Incoming(keep_alive=False)))
            self.transport.close()

    def _decline_upgrade(self, rest: bytes) -> None:
        """Java's client offers HTTP/2 with each request. The parser stops there, so it starts again."""
        offer, self._reading, self._parser = self._reading, Incoming(), HttpRequestParser(self)
        kept = [(name, value) for name, value in offer.headers.items() if name not in ("upgrade", "expect")]
        self._parse(_lines(f"{offer.method} {offer.target} HTTP/1.1", kept) + rest)

    # Called by the parser.

    def on_url(self, piece: bytes) -> None:
        self._reading.target += piece.decode("utf-8", "surrogateescape")

    def on_header(self, name: bytes, value: bytes) -> None:
        self._reading.headers[name.decode().lower()] = value.decode("utf-8", "surrogateescape").strip()

    def on_headers_complete(self) -> None:
        incoming, self._head_bytes = self._reading, 0
        incoming.method = self._parser.get_method().decode()
        incoming.keep_alive = self._parser.should_keep_alive() and self._parser.get_http_version() == "1.1"
        if int(incoming.headers.get("content-length", 0)) > MAX_BODY_BYTES:
            self._refuse_body()
        elif incoming.headers.get("expect", "").lower() == "100-continue":
            self.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def on_body(self, piece: bytes) -> None:
        if self._reading.body is not None:
            self._reading.add_body(piece)
            if self._reading.body is None:
                self._refuse_body()

    def on_message_complete(self) -> None:
        if self._parser.should_upgrade():
            return
        incoming, self._reading = self._reading, Incoming()
        if incoming.body is not None:
            incoming.decompress()
            self._take(incoming)

    def _refuse_body(self) -> None:
        """The rest is read and dropped, so that a client which is still sending can read the answer."""
        self._reading.body, self._reading.keep_alive = None, True
        self._take(self._reading)


def is_bodiless(response: Response, incoming: Incoming) -> bool:
    return incoming.method == "HEAD" or response.status in (204, 304)


def response_headers(response: Response, incoming: Incoming) -> list[tuple[str, str]]:
    """The response's own headers, with its length where that is known."""
    headers = [each for each in response.headers.items() if each[0] not in _FRAMING]
    if not response.stream and response.status not in (204, 304):
        headers.append(("content-length", str(len(response.body))))
    elif incoming.method == "HEAD" and "content-length" in response.headers:
        headers.append(("content-length", response.headers["content-length"]))
    return headers


def _head(response: Response, incoming: Incoming) -> bytes:
    headers = response_headers(response, incoming)
    if not incoming.keep_alive:
        headers.insert(0, ("connection", "close"))
    elif response.stream and not is_bodiless(response, incoming):
        headers.append(("transfer-encoding", "chunked"))
    return _lines(f"HTTP/1.1 {response.status} {_PHRASES.get(response.status, 'Unknown')}", headers)


def _lines(first: str, headers: list[tuple[str, str]]) -> bytes:
    text = "\r\n".join([first, *map(": ".join, headers), "", ""])
    if not text.count("\r") == text.count("\n") == len(headers) + 2:
        raise ValueError("a header holds a line break")
    return text.encode("utf-8", "surrogateescape")
