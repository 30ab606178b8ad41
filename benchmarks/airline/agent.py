"""A support agent on the `openai` SDK. Its policy is the system prompt."""

import json
import os
from pathlib import Path
from typing import Any

from openai import OpenAI

POLICY = Path(os.environ["AIRLINE_POLICY"]).read_text(encoding="utf-8")

client = OpenAI(max_retries=0)
conversations: dict[str, list[Any]] = {}


def run(task: Any) -> str:
    if not task.history:
        conversations[task.session_id] = [{"role": "system", "content": POLICY}]
    messages = conversations[task.session_id]
    messages.append({"role": "user", "content": task.message})
    tools = {tool.__name__: tool for tool in task.tools}
    offered: Any = [{"type": "function", "function": tool.schema} for tool in task.tools]
    customer = (task.workspace / "customer").read_text()
    while True:
        completion = client.chat.completions.create(
            model="gpt-4o", messages=messages, tools=offered, user=customer
        )
        answer: Any = completion.choices[0].message
        messages.append(answer.model_dump(exclude_none=True))
        if not answer.tool_calls:
            return answer.content or ""
        for call in answer.tool_calls:
            result = use(tools, call.function.name, call.function.arguments)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
            if result == "Transfer successful":
                return "A colleague will take it from here."


def use(tools: dict[str, Any], name: str, arguments: str) -> Any:
    try:
        return tools[name](**json.loads(arguments))
    except (KeyError, TypeError, ValueError) as error:
        return {"error": f"{name} cannot be called like that: {error}"}
