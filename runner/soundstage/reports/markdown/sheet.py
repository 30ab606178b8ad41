"""Markdown that stays within GitHub's limits by leaving out whole blocks."""

from collections.abc import Callable
from dataclasses import dataclass

from soundstage.reports.markdown.markup import size, text

# GitHub refuses a comment above 65,536 characters, and drops a step's summary above 1 MiB.
COMMENT_BYTES = 65_000
JOB_SUMMARY_BYTES = 1_000_000

_SHORTENED = "There is more than fits here. `report.html`, among the results, has it all."


@dataclass(frozen=True, slots=True)
class Setting:
    """Where the Markdown will be shown."""

    suite: str = ""
    files_url: str | None = None
    """The address under which the tested commit's files lie."""
    run_url: str | None = None
    commit: str | None = None
    limit: int = COMMENT_BYTES
    notes: tuple[str, ...] = ()
    redact: Callable[[str], str] = str

    def most(self, in_comment: int) -> int:
        """How many of a kind to show: a job summary has room for more than a comment."""
        return in_comment if self.limit <= COMMENT_BYTES else in_comment * 5


class Sheet:
    def __init__(self, setting: Setting) -> None:
        self._redact = setting.redact
        self._footer = _footer(setting)
        self._blocks: list[str] = []
        self._room = setting.limit - size(self._footer) - size(_SHORTENED) - 8
        self._shortened = False

    def add(self, *parts: str) -> bool:
        """Add all of these or, where they do not fit, none."""
        block = self._redact("\n\n".join(part for part in parts if part))
        if size(block) + 2 > self._room:
            self._shortened = True
            return False
        if block:
            self._blocks.append(block)
            self._room -= size(block) + 2
        return True

    def finish(self) -> str:
        ending = [_SHORTENED if self._shortened else "", self._footer]
        return "\n\n".join(part for part in (*self._blocks, *ending) if part) + "\n"


def _footer(setting: Setting) -> str:
    parts = [f"Commit {text(setting.commit[:7])}"] if setting.commit else []
    if setting.run_url:
        parts.append(f"[Log and full report]({setting.run_url})")
    return f"<sub>{' · '.join(parts)}</sub>" if parts else ""
