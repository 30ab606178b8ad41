"""Replays a model's answers from `model.json`, and records that file. A miss never goes live."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from soundstage.core.conversation import Answer, ToolCall
from soundstage.core.errors import ScenarioError, SoundstageError
from soundstage.core.evidence import Evidence
from soundstage.core.http import Response
from soundstage.core.record import Miss
from soundstage.core.transcript import ModelTurn
from soundstage.gateway.model.live import LiveSource
from soundstage.gateway.model.source import ModelCall, Source
from soundstage.recording.closest_prompt import closest_prompts, is_one_prompt
from soundstage.recording.diff import comparable, fits
from soundstage.recording.explain_miss import explain
from soundstage.recording.file import Exchange, Recording, read_recording
from soundstage.recording.fixture import Fixture, HttpFixture, NoAnswer, add_miss, report_unused
from soundstage.recording.folder import MODEL_FILE
from soundstage.recording.model_request import PROMPT_PARTS, canonical, model_matcher, subject, summary
from soundstage.recording.prompts import describe_replay
from soundstage.recording.record import HttpRecorder
from soundstage.recording.request import scrubbed, stored_request
from soundstage.recording.response import recorded_answer, replayed
from soundstage.recording.scrub import Scrubber
from soundstage.scenario.spec.replay import ReplayRules
from soundstage.wire.values import Json, mapping
from soundstage.wire.writer import final_error

_KEPT_HEADERS = {"content-type", "x-should-retry", "retry-after", "retry-after-ms", "x-amzn-errortype"}


class FixtureSource:
    def __init__(self, folder: Path, rules: ReplayRules, scrubber: Scrubber, evidence: Evidence) -> None:
        self._rules, self._scrubber, self._evidence = rules, scrubber, evidence
        self._turns: list[ModelTurn] = []
        matcher = model_matcher(scrubber, rules.ignore, messages_only=rules.match == "messages")
        fixture = HttpFixture(folder / MODEL_FILE, matcher, evidence)
        self._fixture: Fixture[Exchange] = fixture
        self.recording = fixture.recording
        self._new_prompt: Json | None = None
        """The first prompt that missed. From then on, the answers that are left match on messages alone."""
        if self._fixture.missing:
            add_miss(self._fixture.missing, evidence)

    async def answer(self, call: ModelCall) -> Response:
        request = _stored_request(call, self._scrubber)
        try:
            exchange = self._fixture.take_next(request) or self._find(scrubbed(request, self._scrubber), call)
        except NoAnswer as refusal:
            return final_error(call.reply_protocol, str(refusal))
        if call.turn:
            self._turns.append(call.turn)
        return await replayed(exchange.response, self._scrubber)

    def _find(self, request: Json, call: ModelCall) -> Exchange:
        """Raises `NoAnswer`."""
        by_messages = self._rules.match == "messages" or self._new_prompt
        prompt = self._prompt(request) if by_messages else None
        misses = len(self._evidence.misses)
        try:
            exchange = self._fixture.take(request, partial(self._conversation, prompt) if prompt else None)
        except NoAnswer:
            first_miss = not (prompt or misses) and self._evidence.misses
            if not (first_miss and (old := self._go_on(request, call))):
                raise
            exchange, prompt = old, self._new_prompt
        if prompt and self._new_prompt:
            made_up = self._scrubber.made_up
            made_up.add(made_up.new_pairs(self._prompt(exchange.request), prompt))
        elif prompt:
            self._warn_of_drift(self._prompt(exchange.request), prompt)
        return exchange

    def _go_on(self, request: Json, call: ModelCall) -> Exchange | None:
        """After the first miss, find the answer to the same messages. The miss stays, and so it is stale."""
        evidence, prompt = self._evidence, self._prompt(request)
        matcher = model_matcher(self._scrubber, self._rules.ignore, messages_only=True)
        rest = self._fixture.rematched(matcher)
        found = rest.match(request, narrow=partial(self._conversation, prompt))
        if isinstance(found, Miss):
            return None
        self._fixture, self._new_prompt, evidence.answered_miss = rest, prompt, evidence.misses[0]
        if evidence.transcript and evidence.transcript[-1] is call.turn:
            evidence.events_before_miss -= 1  # The calls in this answer are not the new prompt's.
        return found

    def recorded_form(self, forms: Sequence[ModelCall]) -> ModelCall:
        """Of the forms of one question, that which was recorded, or else one in a recorded protocol."""
        stored = [scrubbed(_stored_request(each, self._scrubber), self._scrubber) for each in forms]
        with suppress(ScenarioError):  # Asking reports it.
            for form, request in zip(forms, stored, strict=True):
                if self._fixture.holds(request):
                    return form
        waiting = {request["endpoint"] for request, _ in self._fixture.unused()}
        alike = (
            form for form, each in zip(forms, stored, strict=True) if canonical(each)["endpoint"] in waiting
        )
        return next(alike, forms[0])

    async def finish(self) -> None:
        report_unused(self._fixture, summary, self._evidence)
        if not self._fixture.missing:
            self._evidence.recorded_calls = [(call.name, call.arguments) for call in self._recorded_calls()]
        if self.recording:
            asked = self._new_prompt and self._scrubber.made_up.recorded.value(self._new_prompt)
            transcript = self._evidence.transcript
            self._evidence.replayed = describe_replay(self.recording, self._scrubber, transcript, asked)

    def _recorded_calls(self) -> list[ToolCall]:
        """The recorded tool calls in the order served. The file does not order separate conversations."""
        restore = self._scrubber.restore
        unused = [Exchange(each.request, restore(each.response)) for _, each in self._fixture.unused()]
        answers: list[ModelTurn | Answer] = [*self._turns, *filter(None, map(recorded_answer, unused))]
        return [call for answer in answers for call in answer.calls]

    def _prompt(self, stored: Json) -> Json:
        """The parts of a request that `match: messages` leaves out."""
        parts = canonical(stored)
        return {name: self._fixture.matcher.masked(parts.get(name)) for name in PROMPT_PARTS}

    def _conversation(self, asked: Json, alike: list[tuple[Exchange, bool]]) -> list[int] | Miss:
        """Of the exchanges with the same messages, those of this conversation. It is never guessed."""
        prompts = [self._prompt(exchange.request) for exchange, _ in alike]
        places = closest_prompts(prompts, asked)
        waiting = [prompts[place] for place in places if not alike[place][1]]
        if len(waiting) < 2 or is_one_prompt(waiting):
            return places
        reason = "several recorded conversations have these messages, and the prompt is like none of theirs"
        return Miss("model", reason, explain("model", waiting[0], asked, subject).difference)

    def _warn_of_drift(self, recorded: Json, asked: Json) -> None:
        made_up = self._scrubber.made_up
        made_up.add(made_up.new_pairs(recorded, asked))
        asked = made_up.recorded.value(asked)
        for part in PROMPT_PARTS:
            old, new = made_up.for_display({part: recorded[part]}, {part: asked[part]})
            if not fits(old, new):
                drift = explain("model", old, new, subject)
                warning = "\n".join([f"{drift.reason} since the fixture was recorded", *drift.difference])
                self._evidence.add_warning(warning)


def _stored_request(call: ModelCall, scrubber: Scrubber) -> Json:
    return {"provider": call.provider} | stored_request(call.http, scrubber.redactor)


class RecordingSource:
    """Records another source. With `reuse`, a fixture folder, an unchanged request gets its old answer."""

    def __init__(
        self, live: Source, rules: ReplayRules, scrubber: Scrubber, *, reuse: Path | None = None
    ) -> None:
        self._live, self._rules, self._scrubber = live, rules, scrubber
        matcher = model_matcher(scrubber, rules.ignore, messages_only=rules.match == "messages")
        self._recorder = HttpRecorder(matcher, _KEPT_HEADERS.__contains__)
        self._earlier = _earlier(reuse)
        whole = [each for each in self._earlier.exchanges if "ending" not in each.response]
        if any(mapping(each.request.get("json")).get("previous_response_id") for each in whole):
            whole = []  # The provider's own copy of the conversation may be gone, or have another prompt.
        self._reusable = Fixture[Exchange](model_matcher(scrubber, rules.ignore), Evidence())
        self._reusable.add((each.request, each) for each in whole)
        self._hosts: dict[str, set[str]] = {}
        self.reused: list[ModelTurn] = []
        self.call_order: Callable[[], dict[str, list[int]]] = dict

    async def answer(self, call: ModelCall) -> Response:
        request = _stored_request(call, self._scrubber)
        return await self._recorder.record(request, self._answer(call, request), self._rank(call))

    async def finish(self) -> None:
        try:
            await self._recorder.finish()
        finally:
            await self._live.finish()

    def files(self, attempts: int) -> dict[str, str]:
        """The fixture, even when no call was made: a scenario without one is stale."""
        exchanges = self._recorder.exchanges()
        recording = Recording(self._origins(exchanges), attempts, exchanges, self.call_order())
        return {MODEL_FILE: recording.as_text()}

    async def _answer(self, call: ModelCall, request: Json) -> Response:
        hosts = self._hosts.setdefault(call.provider, set())
        if earlier := self._reusable.find(scrubbed(request, self._scrubber)):
            origins = [each for each in self._earlier.recorded_from if each.get("provider") == call.provider]
            hosts.update(each["host"] for each in origins if "host" in each)
            self.reused += [call.turn] if call.turn else []
            return await replayed(earlier.response, self._scrubber)
        if isinstance(self._live, LiveSource) and (host := self._live.host(call)):
            hosts.add(self._scrubber.redactor.text(host))
        return await self._live.answer(call)

    def _rank(self, call: ModelCall) -> tuple[Any, ...]:
        """A sort key that keeps each conversation together, in the order in which it grew."""
        messages = call.request.messages if call.request else ()
        opening = comparable(self._scrubber.text(messages[0].text), self._rules.ignore) if messages else ""
        opening = self._scrubber.made_up.blurred(opening)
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
    """The recording to reuse, which is empty if the file is missing or cannot be read."""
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
