"""Talking to the Actions runner: workflow commands, step outputs and the job summary."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from soundstage.core.errors import SoundstageError
from soundstage.system.files import write_failure

Level = Literal["error", "warning", "notice"]

MAX_MESSAGE = 4000
_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _DATA | str.maketrans({":": "%3A", ",": "%2C"})


def annotate(
    level: Level, message: str, *, title: str | None = None, file: str | None = None, line: int | None = None
) -> None:
    given = {"file": file, "line": line if file else None, "title": title and title[:200]}
    properties = ",".join(f"{key}={str(value).translate(_PROPERTY)}" for key, value in given.items() if value)
    if len(message) > MAX_MESSAGE:
        message = message[:MAX_MESSAGE] + "…"
    print(f"::{level}{' ' if properties else ''}{properties}::{message.translate(_DATA)}", flush=True)


@contextmanager
def errors_annotated() -> Iterator[None]:
    """Bad input ends the step with exit code 2, and what a message quotes stays inside its annotation."""
    try:
        yield
    except SoundstageError as error:
        for problem in error.problems:
            annotate("error", str(problem), title="Soundstage")
        raise SystemExit(2) from None


@contextmanager
def commands_stopped() -> Iterator[None]:
    """The runner reads nothing that is printed meanwhile as a workflow command."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"\n::{token}::", flush=True)


def set_outputs(environ: Mapping[str, str], outputs: Mapping[str, object]) -> None:
    end = secrets.token_hex(16)
    blocks = (f"{name}<<{end}\n{_spelled(value)}\n{end}\n" for name, value in outputs.items())
    _append(environ.get("GITHUB_OUTPUT"), "".join(blocks))


def add_summary(environ: Mapping[str, str], markdown: str) -> None:
    _append(environ.get("GITHUB_STEP_SUMMARY"), markdown + "\n")


def _spelled(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _append(path: str | None, text: str) -> None:
    if not path:
        return
    try:
        with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
    except OSError as error:
        raise write_failure(Path(path), error) from None
