"""Serves the world over HTTP and MCP, and relays real MCP servers."""
