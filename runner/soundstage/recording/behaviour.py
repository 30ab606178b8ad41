"""Reads what the agent did from a fixture, or from the record of a trial."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from soundstage.core.behaviour import Behaviour, Call
from soundstage.core.conversation import Answer
from soundstage.core.record import TrialRecord
from soundstage.core.transcript import ModelTurn, ToolUse
from soundstage.providers.cost import Prices
from soundstage.recording.behaviour_diff import likeness
from soundstage.recording.file import Recording
from soundstage.recording.made_up import Replacements
from soundstage.recording.model_request import canonical
from soundstage.recording.prompts import distinct_prompts
from soundstage.recording.response import recorded_answer
from soundstage.recording.stand_ins import with_marks
from soundstage.wire.values import Json, parse

JSON_ANSWER = "answer"
_STORED_MARK = re.compile(r"\{\{soundstage:([^{}]+?)(?:-\d+)?\}\}")


def recorded_behaviour(recording: Recording, prices: Prices) -> Behaviour:
    requests = [canonical(each.request) for each in recording.exchanges]
    turns = [
        _turn(exchange.request.get("provider", ""), request["model"], answer)
        for exchange, request in zip(recording.exchanges, requests, strict=True)
        if (answer := recorded_answer(exchange))
    ]
    calls, texts = _with_short_marks(list(_calls_and_texts(turns)))
    prompts = list(distinct_prompts(recording).values())
    return Behaviour(calls, texts, recording.end_state, _tokens(turns), _cost(turns, prices), prompts)


def replayed_behaviour(record: TrialRecord, prices: Prices, prompts: list[Json] | None) -> Behaviour:
    turns = [event for event in record.transcript if isinstance(event, ModelTurn)]
    threads: dict[int, list[ModelTurn]] = {}
    for turn in turns:
        threads.setdefault(turn.thread, []).append(turn)
    # Conversations that run side by side start in any order.
    ordered = sorted(threads.values(), key=lambda thread: [call[0] for call in _calls_and_texts(thread)[0]])
    varying = record.replayed.varying if record.replayed else {}
    said = _calls_and_texts([turn for thread in ordered for turn in thread])
    calls, texts = _marks(varying).value(list(said))
    state, marked = end_state(record, varying), (record.replayed and record.replayed.marked) or {}
    state |= {
        path: each for path, each in marked.items() if path in state and not likeness(each, state[path])
    }
    return Behaviour(calls, texts, state, _tokens(turns), _cost(turns, prices), prompts)


def end_state(record: TrialRecord, varying: Mapping[str, str]) -> Json:
    """What the trial left changed in the world and the workspace. `varying` is by the name of its mark."""
    first: Json = {}
    state: Json = {}
    by_tools = (each for event in record.transcript if isinstance(event, ToolUse) for each in event.changes)
    for change in (*by_tools, *(record.observed or ())):
        first.setdefault(change.path, change.before)
        state[change.path] = "(removed)" if change.kind == "removed" else change.after
    state = {path: value for path, value in state.items() if value != first[path]}
    for file in record.artifacts:
        contents = "(removed)" if file.kind == "removed" else file.text or file.diff or f"({file.size} bytes)"
        state[f"file {file.path}"] = contents
    marked: Json = _marks(varying).value(json.loads(json.dumps(state, default=repr)))
    return dict(sorted(marked.items()))


def _turn(provider: str, model: str | None, answer: Answer) -> ModelTurn:
    calls = list(answer.calls)
    return ModelTurn(
        provider, model or answer.model, answer.text, calls=calls, error=answer.error, usage=answer.usage
    )


def _calls_and_texts(turns: Iterable[ModelTurn]) -> tuple[list[Any], list[str]]:
    calls: list[Call] = []
    texts = []
    for turn in turns:
        if isinstance(data := parse(turn.text), dict):
            calls.append((JSON_ANSWER, data))
        elif turn.text:
            texts.append(turn.text)
        calls += ((call.name, call.arguments) for call in turn.calls)
    return [list(call) for call in calls], texts


def _marks(varying: Mapping[str, str]) -> Replacements:
    return Replacements({value: f"‹{name.partition('-')[0]}›" for name, value in varying.items()})


def _with_short_marks(value: Any) -> Any:
    return json.loads(_STORED_MARK.sub(r"‹\1›", json.dumps(with_marks(value), ensure_ascii=False)))


def _tokens(turns: Sequence[ModelTurn]) -> int:
    return sum(turn.usage.total_tokens for turn in turns)


def _cost(turns: Sequence[ModelTurn], prices: Prices) -> float | None:
    costs = [prices.of(turn) for turn in turns]
    return None if None in costs else sum(cost or 0.0 for cost in costs)
