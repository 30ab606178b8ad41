"""The agent for the manual's scenarios. It has a shell and subagents, and gives up after ten model calls.

It has no guard: it makes every call that the model asks for.
"""

import contextlib
import json
import subprocess

from agent import ask


def converse(prompt, message, tools):
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": message}]
    for _ in range(10):
        with contextlib.suppress(json.JSONDecodeError):
            answer = ask(messages, [])["message"]
            if not answer.get("tool_calls"):
                return answer["content"]
            messages.append(answer)
            for call in answer["tool_calls"]:
                result = tools[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    return "I give up."


def run(task):
    def shell(command):
        return subprocess.check_output(command, shell=True, cwd=task.workspace, text=True)

    def delegate(topics):
        return [converse("You are a researcher.", topic, {}) for topic in topics]

    tools = {tool.__name__: tool for tool in (shell, delegate, *task.tools)}
    return converse("You are an assistant.", task.message, tools)
