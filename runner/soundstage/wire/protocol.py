"""What each provider protocol can do with bytes and conversations."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from soundstage.core.conversation import Answer, Message, ModelRequest, Usage
from soundstage.core.http import Request
from soundstage.wire.canonical import RequestForm
from soundstage.wire.framing import SSE, Framing
from soundstage.wire.sse import ServerEvent
from soundstage.wire.values import Json, dump, error_message, mapping, parse, string

Memory = dict[str, list[Json]]
"""What a provider keeps between requests: the items that each id stands for."""

CREATED = 1_700_000_000
"""The time on every answer that we write, so that the same script gives the same bytes."""
SIGNATURE = "c291bmRzdGFnZQ=="
"""Signs the reasoning that we write. Clients drop unsigned reasoning, and some decode it as base64."""


@dataclass(frozen=True, slots=True)
class ApiError:
    status: int
    message: str
    code: str | None = None
    """In place of the provider's usual code for the status, such as `insufficient_quota`."""
    retry_after: float | None = None
    """Seconds."""


class WireProtocol(ABC):
    """Reads and writes one provider protocol. What is missing or of the wrong type reads as empty."""

    name: str
    form: RequestForm
    framing: Framing = SSE
    context_overflow: ApiError
    """The provider's error for a prompt that is too long."""
    error_statuses: ClassVar[Mapping[str, int]] = {}
    """The HTTP status that goes with each name that an error has as its `code`, `type` or `status`."""

    @abstractmethod
    def serves(self, path: str) -> bool:
        """Whether a POST to this decoded path asks a model for an answer."""

    @abstractmethod
    def read_request(self, http: Request, memory: Memory) -> ModelRequest: ...

    @abstractmethod
    def write_request(self, request: ModelRequest, settings: Mapping[str, Any]) -> Request:
        """An unstreamed request, its path below the address that the provider's own SDK is given."""

    @abstractmethod
    def read_answer(self, body: Json) -> Answer: ...

    @abstractmethod
    def merge_events(self, events: list[Json]) -> Json:
        """The body that a stream's events so far add up to."""

    @abstractmethod
    def write_answer(self, answer: Answer, http: Request) -> Json: ...

    @abstractmethod
    def write_events(self, answer: Answer, http: Request) -> list[ServerEvent]:
        """With no `finish` the closing events are left out, and an `error` comes in their place."""

    @abstractmethod
    def write_error(self, error: ApiError) -> Json: ...

    def read_event(self, event: ServerEvent) -> Any:
        """An event as `merge_events` takes it. Anything but a mapping is no event of the protocol."""
        return parse(event.data)

    def read_error(self, status: int, body: Json) -> ApiError | None:
        """The provider's error in a body, which may be a stream's merged events. None for an answer.

        An error inside a 200 gets the status that it would have had alone, and 500 if it does not say.
        A retired model is known by the code `model_not_found`, and a spent quota by `insufficient_quota`.
        """
        message, error = error_message(body), mapping(body.get("error"))
        if message is None and status < 300:
            return None
        if status < 300:
            known = {str(number): number for number in range(400, 600)} | dict(self.error_statuses)
            labels = (str(error.get(key)) for key in ("code", "status_code", "type", "status"))
            status = next((known[label] for label in labels if label in known), 500)
        return ApiError(status, message or "", string(error.get("code")) or string(error.get("type")) or None)

    def reasoning_items(self, body: Json) -> list[Json]:
        """An answer's parts as they came, if it has reasoning or signatures that the model wants back."""
        return []

    def original_items(self, message: Message) -> list[Json]:
        """What `reasoning_items` gave for a message, which `write_request` sends in its place."""
        original = message.original
        return list(original.items) if original and original.protocol == self.name else []

    def with_model(self, http: Request, model: str) -> Request:
        return with_body(http, {**http.json, "model": model})

    def remember(self, http: Request, body: Json, memory: Memory) -> None:  # noqa: B027
        """Keep what later requests may name by id. Most protocols keep nothing."""

    def streams_events(self, http: Request) -> bool:
        """Whether a streamed answer goes as events, and not as one JSON array."""
        return True


def with_pricing(usage: Usage, **pricing: int | str) -> Usage:
    """The usage with those counts and tiers that make a call cost other than usual."""
    usual = (0, "", "auto", "default", "standard", "on_demand")
    unusual = {name: each for name, each in pricing.items() if each not in usual}
    return replace(usage, pricing=unusual) if unusual else usage


def with_body(http: Request, body: Json) -> Request:
    headers = {name: value for name, value in http.headers.items() if name != "content-length"}
    return replace(http, headers=headers, body=dump(body).encode())


def post(path: str, body: Json, headers: Mapping[str, str] | None = None) -> Request:
    return Request(
        "POST", path, "", {"content-type": "application/json", **(headers or {})}, dump(body).encode()
    )


def typed_event(kind: str, /, **fields: Any) -> ServerEvent:
    """An event whose `event:` line repeats its `type`."""
    return ServerEvent(dump({"type": kind, **fields}), kind)
