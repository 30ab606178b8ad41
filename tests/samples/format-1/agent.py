"""A shop's agent on the standard library: a model, simulated tools, an MCP server and an HTTP service."""

import json
import os
import subprocess
import urllib.request


def fetch(url, body=None):
    data = None if body is None else json.dumps(body).encode()
    key = f"Bearer {os.environ['OPENAI_API_KEY']}"
    request = urllib.request.Request(url, data, {"content-type": "application/json", "authorization": key})
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def stock(item):
    with open(os.environ["SOUNDSTAGE_MCP_CONFIG"], encoding="utf-8") as file:
        entry = json.load(file)["mcpServers"]["stockroom"]
    client = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "shop"}}
    requests = {"initialize": client, "tools/list": {}, "tools/call": {"name": "stock", "arguments": item}}
    pipe = subprocess.PIPE
    with subprocess.Popen([entry["command"], *entry["args"]], stdin=pipe, stdout=pipe, bufsize=0) as server:
        for number, (method, params) in enumerate(requests.items()):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            server.stdin.write(json.dumps(request).encode() + b"\n")
            answer = json.loads(server.stdout.readline())
    return answer["result"]["content"][0]["text"]


def run(task):
    tools = {tool.__name__: tool for tool in task.tools}
    tools["stock"] = lambda **item: stock(item)
    tools["search"] = lambda **query: fetch(os.environ["SEARCH_URL"] + "/find", query)
    offered = [{"type": "function", "function": {"name": name}} for name in tools]
    messages = [{"role": "system", "content": "You serve at a café."}, *task.history]
    messages.append({"role": "user", "content": task.message})
    while True:
        body = {"model": "test-model", "messages": messages, "tools": offered}
        answer = fetch(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)["choices"][0]["message"]
        if not answer.get("tool_calls"):
            return answer["content"]
        messages.append(answer)
        for call in answer["tool_calls"]:
            result = tools[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
