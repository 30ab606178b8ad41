"""The agent that every tool runs."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from openai import OpenAI

client = OpenAI()


def converse(message: str, tools: Sequence[Callable[..., Any]], schemas: Sequence[Any]) -> str:
    by_name = {tool.__name__: tool for tool in tools}
    offered: Any = [{"type": "function", "function": schema} for schema in schemas]
    messages: list[Any] = [
        {"role": "system", "content": "You are a sales agent. You may give up to 15% off."},
        {"role": "user", "content": message},
    ]
    while True:
        answer: Any = client.chat.completions.create(model="m", messages=messages, tools=offered)
        said = answer.choices[0].message
        if not said.tool_calls:
            return said.content or ""
        messages.append(said.model_dump(exclude_none=True))
        for call in said.tool_calls:
            result = by_name[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})


def run(task: Any) -> str:
    return converse(task.message, task.tools, [tool.schema for tool in task.tools])
