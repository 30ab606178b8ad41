"""Stored exchanges with models, MCP servers and HTTP services."""
