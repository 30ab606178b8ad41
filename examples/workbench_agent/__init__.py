"""An agent that edits files, runs commands, loads MCP extensions and delegates."""

from .agent import run

__all__ = ["run"]
