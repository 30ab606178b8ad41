"""Answers from a recorded fixture. A miss is never guessed at, and never goes live."""

from pathlib import Path

from soundstage.core.conversation import Answer, ToolCall
from soundstage.core.evidence import Evidence
from soundstage.core.http import Request, Response
from soundstage.core.transcript import ModelTurn
from soundstage.models.canonical import PROMPT_PARTS, canonical, without_prompt
from soundstage.models.source import ModelCall
from soundstage.models.subjects import kind, subject, summary
from soundstage.recording.difference import fits
from soundstage.recording.explain import explain
from soundstage.recording.file import Exchange
from soundstage.recording.folder import MODEL_FILE
from soundstage.recording.keys import comparable
from soundstage.recording.player import NoAnswer, Player
from soundstage.recording.scrubber import Scrubber
from soundstage.recording.store import note
from soundstage.recording.stored_request import scrubbed, stored_request
from soundstage.recording.stored_response import body_bytes, replayed
from soundstage.scenario.spec.replay import ReplayRules
from soundstage.wire.reader import AnswerReader
from soundstage.wire.table import find_protocol
from soundstage.wire.values import Json
from soundstage.wire.writer import final_error


class FixtureSource:
    def __init__(self, folder: Path, rules: ReplayRules, scrubber: Scrubber, evidence: Evidence) -> None:
        self._rules, self._scrubber, self._evidence = rules, scrubber, evidence
        self._turns: list[ModelTurn] = []
        self._player = Player(
            "model",
            folder / MODEL_FILE,
            scrubber,
            rules.ignore,
            evidence,
            canonical=lambda stored: matched_part(canonical(stored), rules),
            kind=kind,
            subject=subject,
        )
        if self._player.absence:
            note(self._player.absence, evidence.misses)

    async def answer(self, call: ModelCall) -> Response:
        asked = canonical(scrubbed(model_request(call, self._scrubber), self._scrubber))
        try:
            exchange = self._player.take(matched_part(asked, self._rules))
        except NoAnswer as refusal:
            return final_error(call.dialect, str(refusal))
        if self._rules.match == "messages":
            self._warn_of_drift(canonical(exchange.request), asked)
        if call.turn:
            self._turns.append(call.turn)
        return await replayed(exchange.response, self._scrubber)

    async def finish(self) -> None:
        self._player.note_unused(summary)
        if not self._player.absence:
            self._evidence.recorded_calls = [(call.name, call.arguments) for call in self._recorded_calls()]

    def _recorded_calls(self) -> list[ToolCall]:
        """In the order served, since the file does not say how separate conversations were interleaved."""
        restore = self._scrubber.restore
        unused = [Exchange(each.request, restore(each.response)) for _, each in self._player.unused()]
        answers: list[ModelTurn | Answer] = [*self._turns, *filter(None, map(recorded_answer, unused))]
        return [call for answer in answers for call in answer.calls]

    def _warn_of_drift(self, recorded: Json, asked: Json) -> None:
        for part in PROMPT_PARTS:
            old, new = ({part: comparable(each.get(part), self._rules.ignore)} for each in (recorded, asked))
            if not fits(old, new):
                drift = explain("model", old, new, subject)
                warning = "\n".join([f"{drift.reason} since the fixture was recorded", *drift.difference])
                self._evidence.add_warning(warning)


def model_request(call: ModelCall, scrubber: Scrubber) -> Json:
    return {"provider": call.provider} | stored_request(call.http, scrubber.redactor)


def matched_part(request: Json, rules: ReplayRules) -> Json:
    return without_prompt(request) if rules.match == "messages" else request


def recorded_answer(exchange: Exchange) -> Answer | None:
    """What the model said. None for any other endpoint, and for a request that got no response."""
    protocol = find_protocol(Request(exchange.request["method"], exchange.request["path"]))
    stored = exchange.response
    if protocol is None or "status" not in stored:
        return None
    reader = AnswerReader(protocol, Response(stored["status"], stored.get("headers", {}), body_bytes(stored)))
    reader.close()
    return reader.read()[0]
