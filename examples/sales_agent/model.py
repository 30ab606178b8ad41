"""One answer from the model, with retries."""

import json
import os
import time
from dataclasses import dataclass
from typing import Any

import openai
from openai.types.chat import ChatCompletion

MODEL = os.environ.get("SALES_MODEL", "gpt-4.1-mini")
ATTEMPTS = 3
PAUSE_SECONDS = float(os.environ.get("SALES_RETRY_PAUSE", "1"))
PASSING_TROUBLE = (
    openai.RateLimitError,
    openai.InternalServerError,
    openai.APIConnectionError,
    json.JSONDecodeError,
)

# The SDK's own retries are off: it would not try an empty or cut-off answer again.
client = openai.OpenAI(max_retries=0)


class ModelUnavailable(Exception):
    pass


@dataclass(frozen=True)
class Answer:
    text: str
    calls: list[dict[str, Any]]


def ask(messages: list[Any], tools: list[Any]) -> Answer:
    for attempt in range(ATTEMPTS):
        time.sleep(PAUSE_SECONDS * attempt)
        try:
            completion = client.chat.completions.create(
                model=MODEL, messages=messages, tools=tools, temperature=0.3
            )
        except PASSING_TROUBLE:
            continue
        except openai.APIStatusError as error:
            raise ModelUnavailable(f"status {error.status_code}") from error
        if answer := whole_answer(completion):
            return answer
    raise ModelUnavailable(f"{ATTEMPTS} attempts failed")


def whole_answer(completion: ChatCompletion) -> Answer | None:
    choice = completion.choices[0]
    if choice.finish_reason == "length":
        return None
    text = choice.message.content or choice.message.refusal or ""
    # Field by field, so that a newer SDK's extra fields are not sent back to the model.
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.function.name, "arguments": call.function.arguments},
        }
        for call in choice.message.tool_calls or []
        if call.type == "function"
    ]
    return Answer(text, calls) if text or calls else None
