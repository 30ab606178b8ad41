"""A Chat Completions agent on the standard library alone: `agent:run` as an entry, or run as a command."""

import json
import os
import sys
import urllib.error
import urllib.request

PROMPT = os.environ.get("PROMPT", "You are a helpful sales agent.")


def fetch(url, body=None, headers=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"content-type": "application/json", **(headers or {})})
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def ask(messages, schemas):
    body = {"model": "test-model", "messages": messages}
    if schemas:
        body["tools"] = [{"type": "function", "function": schema} for schema in schemas]
    key = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    for retries_left in (2, 1, 0):
        try:
            return fetch(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key)["choices"][0]
        except urllib.error.HTTPError as error:
            if not retries_left or (error.code != 429 and error.code < 500):
                raise
    raise AssertionError("unreachable")


def converse(history, message, schemas, call_tool):
    messages = [{"role": "system", "content": PROMPT}, *history, {"role": "user", "content": message}]
    while True:
        answer = ask(messages, schemas)["message"]
        if not answer.get("tool_calls"):
            return answer["content"]
        messages.append(answer)
        for call in answer["tool_calls"]:
            result = call_tool(call["function"]["name"], json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})


def run(task):
    tools = {tool.__name__: tool for tool in task.tools}
    schemas = [tool.schema for tool in task.tools]
    return converse(task.history, task.message, schemas, lambda name, arguments: tools[name](**arguments))


if __name__ == "__main__":
    tools_url = os.environ["SOUNDSTAGE_TOOLS_URL"]
    with open(os.environ["SOUNDSTAGE_HISTORY"], encoding="utf-8") as file:
        earlier = json.load(file)
    print(converse(earlier, sys.stdin.read(), fetch(tools_url), lambda n, a: fetch(f"{tools_url}/{n}", a)))
