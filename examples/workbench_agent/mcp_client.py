"""As much of MCP over stdio as it takes to list and call tools."""

import json
import os
import subprocess
from contextlib import suppress
from itertools import count
from typing import Any

from .tools import ToolError

_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "workbench", "version": "1"},
}
_METHOD_NOT_FOUND = {"code": -32601, "message": "Method not found"}


class McpClient:
    def __init__(self, server: dict[str, Any]) -> None:
        self._ids = count(1)
        self._process = subprocess.Popen(
            [server["command"], *server.get("args", ())],
            env={"PATH": os.environ.get("PATH", os.defpath), **server.get("env", {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        try:
            self._request("initialize", _HELLO)
            self._send(method="notifications/initialized")
            self.tools = self._list_tools()
        except Exception:
            self.close()
            raise

    def call(self, name: str, /, **arguments: Any) -> str:
        result = self._request("tools/call", {"name": name, "arguments": arguments})
        text = "\n".join(part.get("text", f"[{part['type']}]") for part in result.get("content", ()))
        if result.get("isError"):
            raise ToolError(text)
        return text

    def close(self) -> None:
        try:
            self._process.communicate(timeout=5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _list_tools(self) -> list[dict[str, Any]]:
        page = self._request("tools/list", {})
        tools = list(page["tools"])
        while cursor := page.get("nextCursor"):
            page = self._request("tools/list", {"cursor": cursor})
            tools += page["tools"]
        return tools

    def _request(self, method: str, params: dict[str, Any]) -> Any:
        number = next(self._ids)
        self._send(id=number, method=method, params=params)
        while True:
            message = self._receive()
            if "method" in message and "id" in message:
                outcome = {"result": {}} if message["method"] == "ping" else {"error": _METHOD_NOT_FOUND}
                self._send(id=message["id"], **outcome)
            elif message.get("id") == number:
                if "error" in message:
                    raise ToolError(message["error"]["message"])
                return message["result"]

    def _send(self, **message: Any) -> None:
        assert self._process.stdin
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()

    def _receive(self) -> dict[str, Any]:
        assert self._process.stdout
        for line in self._process.stdout:
            with suppress(ValueError):  # Some servers log to stdout.
                if isinstance(message := json.loads(line), dict):
                    return message
        raise ToolError("the extension has stopped")
