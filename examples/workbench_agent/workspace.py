"""The file and shell tools."""

import os
import signal
import subprocess
from pathlib import Path

from .tools import Tool, ToolError, tool


class Workspace:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()

    def tools(self) -> list[Tool]:
        return [tool(each) for each in (self.read_file, self.write_file, self.edit_file, self.run_shell)]

    def read_file(self, path: str) -> str:
        """Read a text file."""
        return self._inside(path).read_text(encoding="utf-8")

    def write_file(self, path: str, text: str) -> str:
        """Create or overwrite a file."""
        target = self._inside(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text, encoding="utf-8")
        return f"Wrote {path}."

    def edit_file(self, path: str, old: str, new: str) -> str:
        """Replace a piece of text that is in a file exactly once."""
        text = self.read_file(path)
        if (count := text.count(old)) != 1:
            raise ToolError(f"the old text is in {path} {count} times, and must be there once")
        return self.write_file(path, text.replace(old, new))

    def run_shell(self, command: str, seconds: int = 60) -> str:
        """Run a shell command and get its output."""
        with subprocess.Popen(
            command,
            shell=True,
            cwd=self._folder,
            env={name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                output, _ = process.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise ToolError(f"the command was stopped after {seconds} s") from None
        if process.returncode:
            raise ToolError(f"exit code {process.returncode}\n{output}")
        return output or "The command printed nothing."

    def _inside(self, path: str) -> Path:
        target = (self._folder / path).resolve()
        if not target.is_relative_to(self._folder):
            raise ToolError(f"{path} is outside the workspace")
        return target
