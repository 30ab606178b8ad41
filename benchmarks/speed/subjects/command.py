"""A `command` agent that starts in a few milliseconds, so that what the runner adds can be seen."""

import json
import os
import socket
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_, _, HOST, _ = os.environ["OPENAI_BASE_URL"].split("/", 3)
connection = socket.create_connection(("127.0.0.1", int(HOST.partition(":")[2])))
answers = connection.makefile("rb")


def post(url: str, value: object) -> "Any":
    body = json.dumps(value)
    head = f"POST {url.partition(HOST)[2]} HTTP/1.1\r\nhost: {HOST}\r\ncontent-type: application/json"
    connection.sendall(f"{head}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode())
    headers = b"".join(iter(answers.readline, b"\r\n")).lower()
    return json.loads(answers.read(int(headers.partition(b"content-length:")[2].split()[0])))


tools = [{"type": "function", "function": {"name": x}} for x in ("apply_discount", "escalate_to_manager")]
messages = [{"role": "user", "content": sys.stdin.read()}]
while True:
    request = {"model": "m", "messages": messages, "tools": tools}
    answer = post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", request)
    messages.append(said := answer["choices"][0]["message"])
    if not said.get("tool_calls"):
        print(said["content"])
        break
    for call in said["tool_calls"]:
        url = f"{os.environ['SOUNDSTAGE_TOOLS_URL']}/{call['function']['name']}"
        result = post(url, json.loads(call["function"]["arguments"]))
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
