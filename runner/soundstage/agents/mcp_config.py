"""The files that give an agent its MCP servers as stdio commands."""

import json
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

_SHIM = Path(__file__).with_name("shim.py")


def write_mcp_config(folder: Path, mcp_url: str, servers: Sequence[str]) -> None:
    """Write `mcp.json`, the command `mcp [NAME]`, and the same as `bin/soundstage-mcp` for the agent's PATH.

    The address is inside the command because MCP clients pass almost no variables on to a server.
    """
    command = folder / "mcp"
    command.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-IS", str(_SHIM), mcp_url])} "$@"\n')
    command.chmod(0o755)
    on_path = folder / "bin" / "soundstage-mcp"
    if not on_path.is_symlink():
        on_path.parent.mkdir(exist_ok=True)
        on_path.symlink_to("../mcp")
    entries = {name: {"command": str(command), "args": [name]} for name in ("world", *servers)}
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": entries}))
