"""What git knows of fixtures: when each last changed, and what it held at a revision."""

import os
import subprocess
from pathlib import Path

from soundstage.core.errors import Problem, SoundstageError


def last_changes(folder: Path) -> dict[Path, float | None] | None:
    """Each file's last commit time, or None while it has uncommitted changes. None outside a repository."""
    if _git(folder, "rev-parse", "--git-dir") is None:
        return None
    log = _git(
        folder, "log", "--format=%x01%ct", "--name-only", "--no-renames", "--relative", "-z", "--", "."
    )
    changes: dict[Path, float | None] = {}
    for commit in (log or b"").split(b"\x01")[1:]:
        time, _, names = commit.partition(b"\0")
        for path in _paths(folder, names.lstrip(b"\n")):
            changes.setdefault(path, float(time))
    return changes | dict.fromkeys(changed_since(folder, "HEAD") if log else ())


def resolve(folder: Path, revision: str) -> str:
    found = _git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if found is None:
        hint = "Name a commit, branch or tag of this repository, or give two recordings to compare."
        raise SoundstageError(Problem(f"git knows no revision `{revision}` here", hint=hint))
    return found.decode().strip()


def changed_since(folder: Path, commit: str) -> list[Path]:
    """The files below `folder` that were added, changed or removed since a commit, committed or not."""
    tracked = _git(folder, "diff", "--name-only", "--no-renames", "--relative", "-z", commit, "--", ".")
    untracked = _git(folder, "ls-files", "--others", "--exclude-standard", "-z")
    return sorted(set(_paths(folder, (tracked or b"") + (untracked or b""))))


def contents_at(folder: Path, commit: str, path: Path) -> bytes | None:
    """None when the commit has no such file."""
    return _git(folder, "cat-file", "--filters", f"{commit}:./{os.path.relpath(path, folder)}")


def _paths(folder: Path, names: bytes) -> list[Path]:
    return [folder / os.fsdecode(name) for name in names.split(b"\0") if name]


def _git(folder: Path, *arguments: str) -> bytes | None:
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL, check=False
        )
    except OSError:
        return None
    return done.stdout if done.returncode == 0 else None
