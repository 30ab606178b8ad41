"""Server-sent events, as the HTML standard's "Interpreting an event stream" defines them."""

import re
from dataclasses import dataclass

MAX_EVENT_BYTES = 64 * 1024 * 1024

_LINE_END = re.compile(rb"\r\n|\r|\n")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class EventTooLarge(ValueError):
    """One event grew past the parser's limit."""


@dataclass(frozen=True, slots=True)
class ServerEvent:
    data: str
    name: str | None = None
    """The `event:` field."""

    def encode(self) -> bytes:
        lines = [] if self.name is None else [b"event: " + self.name.encode()]
        lines += [b"data: " + line for line in _LINE_END.split(self.data.encode())]
        return b"\n".join(lines) + b"\n\n"


class EventParser:
    """Takes a stream's bytes, split anywhere. Comments, `id:` and `retry:` are dropped."""

    def __init__(self, limit: int = MAX_EVENT_BYTES) -> None:
        self._limit = limit
        self._line = bytearray()
        self._data: list[bytes] = []
        self._size = 0
        self._name: str | None = None
        self._at_start = True
        self._after_return = False

    def feed(self, chunk: bytes) -> list[ServerEvent]:
        """The events that this chunk completes."""
        if not chunk:
            return []
        skipped = int(self._after_return and chunk.startswith(b"\n"))
        self._after_return = chunk.endswith(b"\r")
        *whole, rest = _LINE_END.split(chunk[skipped:])
        events = []
        for piece in whole:
            self._extend(piece)
            if event := self._end_line():
                events.append(event)
        self._extend(rest)
        return events

    def close(self) -> list[ServerEvent]:
        """The last event, if the stream ended without the blank line after it."""
        return self.feed(b"\n\n")

    def _extend(self, piece: bytes) -> None:
        if self._size + len(self._line) + len(piece) > self._limit:
            raise EventTooLarge(f"an event is larger than {self._limit:,} bytes")
        self._line += piece

    def _end_line(self) -> ServerEvent | None:
        line = bytes(self._line)
        self._line.clear()
        if self._at_start:
            line, self._at_start = line.removeprefix(_BYTE_ORDER_MARK), False
        if not line:
            return self._end_event()
        field, _, value = line.partition(b":")
        if field == b"data":
            self._data.append(value.removeprefix(b" "))
            self._size += len(line)
        elif field == b"event":
            self._name = value.removeprefix(b" ").decode(errors="replace") or None
        return None

    def _end_event(self) -> ServerEvent | None:
        data, name = self._data, self._name
        self._data, self._name, self._size = [], None, 0
        return ServerEvent(b"\n".join(data).decode(errors="replace"), name) if data else None


def is_event_stream(content_type: str) -> bool:
    return content_type.lower().startswith("text/event-stream")
