"""`mcp:`."""

from soundstage.scenario.spec.base import Section


class ServerSpec(Section):
    """A real MCP server."""

    command: str | list[str] | None = None
    url: str | None = None
