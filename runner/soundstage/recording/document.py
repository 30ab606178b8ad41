"""What every fixture file has in common: its `format`, and the words for one that cannot be used."""

from pathlib import Path
from typing import Any

from soundstage.core.errors import Problem, SoundstageError
from soundstage.system.files import shown

FIXTURE_FORMAT = 1


def damaged(path: Path, cause: str, line: int | None = None) -> SoundstageError:
    hint = "Restore it from git, or record it again."
    return SoundstageError(Problem(f"is damaged: {cause}", shown(path), line, hint))


def check_format(header: Any, path: Path) -> None:
    """Refuse a file whose opening object is not that of a fixture that this version can read."""
    found = header.get("format") if isinstance(header, dict) else None
    if type(found) is not int or found < 1:
        raise damaged(path, "it does not say which `format` it has")
    if found > FIXTURE_FORMAT:
        message = (
            f"is in format {found}, which is newer than this Soundstage can read (format {FIXTURE_FORMAT})"
        )
        raise SoundstageError(Problem(message, shown(path), hint="Upgrade Soundstage."))
