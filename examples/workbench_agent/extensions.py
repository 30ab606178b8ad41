"""MCP servers that the model can turn on and off."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from .mcp_client import McpClient
from .tools import Tool, ToolError, tool


class Extensions:
    """All start disabled, so that a tool costs no tokens until it is wanted."""

    def __init__(self, config: str | None) -> None:
        """`config` is the path of an `mcpServers` file."""
        self._known: dict[str, Any] = json.loads(Path(config).read_bytes())["mcpServers"] if config else {}
        self._enabled: dict[str, McpClient] = {}

    def tools(self) -> list[Tool]:
        own = [tool(each) for each in (self.list_extensions, self.enable_extension, self.disable_extension)]
        return own + [each for name in self._enabled for each in self._tools_of(name)]

    def list_extensions(self) -> str:
        """List the extensions, which have more tools."""
        lines = [f"{name}: {'enabled' if name in self._enabled else 'disabled'}" for name in self._known]
        return "\n".join(lines) or "There are no extensions."

    def enable_extension(self, name: str) -> str:
        """Turn an extension on, to use its tools."""
        if name not in self._known:
            raise ToolError(f"there is no extension {name}. The extensions are: {', '.join(self._known)}")
        if name not in self._enabled:
            self._enabled[name] = McpClient(self._known[name])
        return f"Enabled {name}. You can now call: {', '.join(each.name for each in self._tools_of(name))}"

    def disable_extension(self, name: str) -> str:
        """Turn an extension off."""
        if name not in self._enabled:
            raise ToolError(f"{name} is not enabled")
        self._enabled.pop(name).close()
        return f"Disabled {name}."

    def close(self) -> None:
        for client in self._enabled.values():
            client.close()

    def _tools_of(self, name: str) -> list[Tool]:
        client = self._enabled[name]
        return [
            Tool(
                f"{name}__{listed['name']}",
                listed.get("description", ""),
                listed["inputSchema"],
                partial(client.call, listed["name"]),
            )
            for listed in client.tools
        ]
