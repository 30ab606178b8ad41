"""Pydantic AI, with the stdio MCP servers of the `mcpServers` file at $MCP_CONFIG."""

import os
from typing import Any

from pydantic_ai import Agent, ModelMessage
from pydantic_ai.mcp import load_mcp_toolsets

INSTRUCTIONS = "You sell to our customers. You may give up to 15% off; ask a manager about any more."

agent = Agent(
    "anthropic:claude-haiku-4-5",
    instructions=INSTRUCTIONS,
    toolsets=load_mcp_toolsets(os.environ["MCP_CONFIG"]),
)
conversations: dict[str, list[ModelMessage]] = {}


async def run(task: Any) -> str:
    result = await agent.run(task.message, message_history=conversations.get(task.session_id))
    conversations[task.session_id] = result.all_messages()
    return result.output
