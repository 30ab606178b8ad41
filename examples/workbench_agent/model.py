"""One answer from the model, with retries."""

import json
import os
import time
from collections.abc import Sequence
from functools import cache
from typing import Any

import openai

from .tools import Tool

ATTEMPTS = 3
FIRST_PAUSE = 0.1
LONGEST_PAUSE = 30.0

Message = dict[str, Any]


class GaveUp(Exception):
    """The task cannot go on."""


class BadAnswer(Exception):
    """The provider answered, but with nothing that is safe to act on."""


def ask(messages: Sequence[Message], tools: Sequence[Tool]) -> Message:
    attempt = 1
    while True:
        try:
            return _request(messages, tools)
        except (openai.APIError, json.JSONDecodeError, BadAnswer) as error:
            if not _may_pass(error):
                raise GaveUp(f"the provider refused the request: {error}") from None
            if attempt >= ATTEMPTS:
                raise GaveUp(f"the model failed {attempt} times: {error}") from None
            time.sleep(_pause(error, attempt))
        attempt += 1


@cache
def _client() -> openai.OpenAI:
    return openai.OpenAI(max_retries=0)


def _request(messages: Sequence[Any], tools: Sequence[Tool]) -> Message:
    offered: list[Any] = [{"type": "function", "function": each.schema} for each in tools]
    model = os.environ.get("WORKBENCH_MODEL", "gpt-5-mini")
    choice = _client().chat.completions.create(model=model, messages=messages, tools=offered).choices[0]
    if choice.finish_reason == "length":
        raise BadAnswer("the answer was cut off")
    text, calls = choice.message.content or choice.message.refusal, choice.message.tool_calls
    if calls:
        return {"role": "assistant", "content": text, "tool_calls": [call.to_dict() for call in calls]}
    if not text:
        raise BadAnswer("the answer was empty")
    return {"role": "assistant", "content": text}


def _may_pass(error: Exception) -> bool:
    """Whether the same request could succeed a moment later."""
    if not isinstance(error, openai.APIStatusError):
        return True
    if error.code == "insufficient_quota":
        return False
    return error.status_code in (408, 409, 429) or error.status_code >= 500


def _pause(error: Exception, attempt: int) -> float:
    if isinstance(error, openai.APIStatusError):
        for header, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
            if (hint := error.response.headers.get(header, "")).replace(".", "", 1).isdecimal():
                return min(float(hint) / per_second, LONGEST_PAUSE)
    return FIRST_PAUSE * 2.0 ** (attempt - 1)
