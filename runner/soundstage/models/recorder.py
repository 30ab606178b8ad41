"""Recording what another source answers, as `model.json`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from soundstage.core.errors import SoundstageError
from soundstage.core.http import Response
from soundstage.models.canonical import canonical
from soundstage.models.fixture import matched_part, model_request, recorded_answer
from soundstage.models.live import LiveSource
from soundstage.models.source import ModelCall, Source
from soundstage.models.subjects import kind
from soundstage.recording.file import Exchange, Recording, read_recording
from soundstage.recording.folder import MODEL_FILE
from soundstage.recording.keys import comparable
from soundstage.recording.scrubber import Scrubber
from soundstage.recording.session import PendingExchange, RecordingSession
from soundstage.recording.store import Store
from soundstage.recording.stored_request import scrubbed
from soundstage.recording.stored_response import replayed
from soundstage.scenario.spec.replay import ReplayRules
from soundstage.wire.values import Json

_KEPT_HEADERS = {"content-type", "x-should-retry", "retry-after", "retry-after-ms"}


class RecordingSource:
    """With `reuse`, a fixture folder, a request that has not changed at all gets its old answer for free."""

    def __init__(
        self, live: Source, rules: ReplayRules, scrubber: Scrubber, *, reuse: Path | None = None
    ) -> None:
        self._live, self._rules, self._scrubber = live, rules, scrubber
        self._session = RecordingSession(scrubber, _KEPT_HEADERS.__contains__)
        self._earlier = _earlier(reuse)
        whole = [each for each in self._earlier.exchanges if "ending" not in each.response]
        exchanges = [(canonical(each.request), each) for each in whole]
        self._reusable = Store("model", exchanges, scrubber, rules.ignore, kind=kind)
        self._hosts: dict[str, set[str]] = {}

    async def answer(self, call: ModelCall) -> Response:
        request = model_request(call, self._scrubber)
        return await self._session.record(
            PendingExchange(request, self._rank(call)), self._answer(call, request)
        )

    async def finish(self) -> None:
        try:
            await self._session.finish()
        finally:
            await self._live.finish()

    def files(self, attempts: int) -> dict[str, str]:
        """There is a file even when no call was made: a scenario without one is stale."""
        exchanges = self._session.exchanges(
            lambda request: comparable(matched_part(canonical(request), self._rules), self._rules.ignore)
        )
        return {MODEL_FILE: Recording(self._origins(exchanges), attempts, exchanges).as_text()}

    async def _answer(self, call: ModelCall, request: Json) -> Response:
        hosts = self._hosts.setdefault(call.provider, set())
        if earlier := self._reusable.find(canonical(scrubbed(request, self._scrubber))):
            origins = [each for each in self._earlier.recorded_from if each.get("provider") == call.provider]
            hosts.update(each["host"] for each in origins if "host" in each)
            return await replayed(earlier.response, self._scrubber)
        if isinstance(self._live, LiveSource) and (host := self._live.host(call.provider)):
            hosts.add(self._scrubber.redactor.text(host))
        return await self._live.answer(call)

    def _rank(self, call: ModelCall) -> tuple[Any, ...]:
        """Each conversation stands together, in the order in which it grew."""
        messages = call.request.messages if call.request else ()
        opening = comparable(self._scrubber.text(messages[0].text), self._rules.ignore) if messages else ""
        return opening, sum(message.role == "user" for message in messages), len(messages)

    def _origins(self, exchanges: list[Exchange]) -> list[Json]:
        found = {
            (each.request["provider"], host, _model(each))
            for each in exchanges
            for host in self._hosts.get(each.request["provider"]) or {""}
        }
        named = (zip(("provider", "host", "model"), origin, strict=True) for origin in sorted(found))
        return [{name: value for name, value in origin if value} for origin in named]


def _earlier(folder: Path | None) -> Recording:
    """A fixture that is missing or cannot be read has nothing to reuse."""
    if folder:
        with suppress(SoundstageError):
            return read_recording(folder / MODEL_FILE)
    return Recording([], 1, [])


def _model(exchange: Exchange) -> str:
    """The model that says it answered, which is often more exact than the one that was asked for."""
    answer, request = recorded_answer(exchange), canonical(exchange.request)
    body = request.get("body")
    asked = request["model"] or (body.get("model") if isinstance(body, dict) else None)
    return (answer and answer.model) or (asked if isinstance(asked, str) else "")
