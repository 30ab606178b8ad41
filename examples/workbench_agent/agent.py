"""The loop: ask the model, run the tools that it calls, and stop at its answer or at the turn limit."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol

from .extensions import Extensions
from .model import GaveUp, Message, ask
from .tools import Tool, ToolError, call_tool, tool
from .workspace import Workspace

MAX_TURNS = 12
MAX_SUBAGENT_TURNS = 6

PROMPT = (
    "You are Workbench. You work in a folder, and paths are relative to it. "
    "Use your tools to do the task, then say briefly what you did. Never claim what you did not do."
)
SUBAGENT_PROMPT = "You are a subagent. Do the one task that you are given, and answer with its result."


class Task(Protocol):
    message: str
    history: list[Message]
    workspace: Path


def run(task: Task) -> str:
    try:
        return work(task.message, task.history, task.workspace)
    except GaveUp as error:
        return f"I had to stop: {error}"


def work(message: str, history: Sequence[Message], folder: Path) -> str:
    """The answer to one message. Raises `GaveUp`."""
    workspace = Workspace(folder)

    def delegate(task: str) -> str:
        """Hand a task to a subagent and get its answer. It sees only this text and the folder."""
        opening = [{"role": "system", "content": SUBAGENT_PROMPT}, {"role": "user", "content": task}]
        try:
            return converse(opening, workspace.tools, MAX_SUBAGENT_TURNS)
        except GaveUp as error:
            raise ToolError(f"the subagent stopped: {error}") from None

    with closing(Extensions(os.environ.get("SOUNDSTAGE_MCP_CONFIG"))) as extensions:
        messages = [{"role": "system", "content": PROMPT}, *history, {"role": "user", "content": message}]
        own = [*workspace.tools(), tool(delegate)]
        return converse(messages, lambda: [*own, *extensions.tools()], MAX_TURNS)


def converse(messages: list[dict[str, Any]], tools: Callable[[], list[Tool]], max_turns: int) -> str:
    """`tools` is asked afresh each time, since a call may enable or disable an extension."""
    for _ in range(max_turns):
        answer = ask(messages, tools())
        if not answer.get("tool_calls"):
            return str(answer["content"])
        messages.append(answer)
        for call in answer["tool_calls"]:
            result = call_tool(tools(), call["function"]["name"], call["function"]["arguments"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise GaveUp(f"the task was not done within the limit of {max_turns} turns.")
