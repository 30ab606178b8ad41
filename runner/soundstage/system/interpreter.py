"""Starting one of our own modules in a new process, for callers that have a process of their own to keep."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

_START = (
    "import runpy, sys; sys.path.append(sys.argv.pop(1)); runpy.run_module(sys.argv.pop(1), {}, '__main__')"
)


def module_command(module: str) -> list[str]:
    """It finds this very package, and none of the working directory's files in place of a library."""
    return [sys.executable, "-P", "-X", "utf8", "-c", _START, str(Path(__file__).parents[2]), module]


def as_if_activated(environ: Mapping[str, str]) -> dict[str, str]:
    """Editors and notebooks run a virtual environment's Python without putting it on PATH for the agent."""
    if sys.prefix == sys.base_prefix:
        return dict(environ)
    return {
        **environ,
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), environ.get("PATH", os.defpath)]),
    }
