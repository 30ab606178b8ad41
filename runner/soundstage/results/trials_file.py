"""Finds the results that paths name, and reads a `.jsonl` file of trial records a line at a time."""

import io
import json
import os
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from soundstage.core.errors import Problem, SoundstageError
from soundstage.core.plan import PLAN_FILE
from soundstage.core.record import TRIALS_FILE, TrialRecord
from soundstage.results.parse import NotJsonError, is_foreign_record, parse_record
from soundstage.results.row import MAX_AMOUNT
from soundstage.system.files import MAX_FILE_BYTES, decode_text, display_path, read_text

MAX_LINE_BYTES = MAX_FILE_BYTES
MAX_BAD_LINES = 10
_SNIFFED_BYTES = 2**16
MAX_DEPTH = 4

_WHAT_TO_GIVE = "Give a results folder, a folder that contains several, or a .jsonl file of trials."


class TrialFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = display_path(path)
        self.count = 0
        self.torn_line: int | None = None
        """The number of a last line that was cut off while it was written."""
        self.last_parsed: dict[int, TrialRecord] = {}
        """By its line. Each report asks for the same failure in turn, and it may be megabytes."""
        self.stream = _open(path)
        weakref.finalize(self, self.stream.close)

    def read(self) -> Iterator[tuple[TrialRecord, "RecordLocation"]]:
        """Yield every record. The bad lines are raised together at the end."""
        problems: list[Problem] = []
        for place, line in self._lines():
            try:
                record = self.parse(line, place.line)
            except SoundstageError as error:
                if isinstance(error, NotJsonError) and _is_torn(line) and not problems:
                    self.torn_line = place.line
                    continue
                problems += error.problems
                if len(problems) >= MAX_BAD_LINES or not self.count:
                    break
            else:
                self.count += 1
                yield record, place
        if problems:
            raise SoundstageError(*problems)

    def parse(self, line: bytes, number: int) -> TrialRecord:
        if line.startswith(b"<<<<<<< "):
            hint = "Keep one side and remove the markers."
            raise SoundstageError(Problem("has an unresolved merge conflict", self.name, number, hint))
        record = parse_record(line, self.name, number)
        if message := _value_error(record):
            raise SoundstageError(Problem(message, self.name, number))
        record.variant = record.variant or None
        self.last_parsed = {number: record}
        return record

    def _lines(self) -> Iterator[tuple["RecordLocation", bytes]]:
        offset = number = 0
        while line := self.stream.readline(MAX_LINE_BYTES + 1):
            number += 1
            if len(line) > MAX_LINE_BYTES:
                message = f"is longer than the limit of {MAX_LINE_BYTES // 2**20} MB a line"
                raise SoundstageError(Problem(message, self.name, number))
            if line.startswith(b"{") or decode_text(line, "replace").strip(" \t\r\n\x1a"):
                yield RecordLocation(self, number, offset, len(line)), line
            offset += len(line)


@dataclass(frozen=True, slots=True)
class RecordLocation:
    """Where a record is in its file."""

    file: TrialFile
    line: int
    offset: int
    size: int

    def stored(self) -> bytes:
        self.file.stream.seek(self.offset)
        return self.file.stream.read(self.size)

    def record(self) -> TrialRecord:
        """The record, which callers share and must not change."""
        return self.file.last_parsed.get(self.line) or self.file.parse(self.stored(), self.line)


def _value_error(record: TrialRecord) -> str | None:
    if record.trial < 0:
        return f"`trial` is {record.trial}, but counts from 0"
    if not record.scenario.strip():
        return "`scenario` is empty"
    amounts = (
        ("turns", record.turns),
        ("model_calls", record.model_calls),
        ("usage.input_tokens", record.usage.input_tokens),
        ("usage.output_tokens", record.usage.output_tokens),
    )
    return next((f"`{key}` is out of range" for key, amount in amounts if abs(amount) > MAX_AMOUNT), None)


def _is_torn(line: bytes) -> bool:
    """Whether a line was cut off: a kill leaves no line end, and a power cut may leave zeros."""
    return not line.endswith(b"\n") and line.startswith((b"{", b"\0"))


def _open(path: Path) -> BinaryIO:
    """Open a file as UTF-8 bytes. Plain UTF-8 streams from disk; a pipe or any other file is read whole."""
    if path.is_file():
        try:
            stream = path.open("rb")
            start = stream.read(_SNIFFED_BYTES)
        except OSError as error:
            raise SoundstageError(Problem(f"cannot be read: {error.strerror}", display_path(path))) from None
        is_utf8 = json.detect_encoding(start).startswith("utf-8")
        if is_utf8 and decode_text(start, "replace")[:1] == "{" and (b"\n" in start or b"\r" not in start):
            stream.seek(0)
            return stream
        stream.close()
    return io.BytesIO(read_text(path).encode())


@dataclass(frozen=True, slots=True)
class ResultFiles:
    plan: Path | None
    trials: Path | None
    """None when a run was killed before it opened the file."""


def find_sources(paths: Sequence[Path]) -> list[ResultFiles]:
    """Find the plan and trials files under these paths, each once however many paths lead to it."""
    if not paths:
        raise SoundstageError(Problem("no results were named", hint=_WHAT_TO_GIVE))
    found: dict[str, ResultFiles] = {}
    for path in paths:
        try:
            sources = _sources_at(path)
        except OSError as error:
            place = display_path(Path(error.filename or path))
            raise SoundstageError(Problem(f"cannot be read: {error.strerror}", place)) from None
        for source in sources:
            found.setdefault(os.path.realpath(source.plan or source.trials or path), source)
    return list(found.values())


def _sources_at(path: Path) -> list[ResultFiles]:
    if not path.exists():
        raise SoundstageError(Problem("does not exist", display_path(path), hint=_WHAT_TO_GIVE))
    if not path.is_dir():
        # The plan beside a run's own file still counts, or naming the file would hide lost trials.
        in_run = path.name in (PLAN_FILE, TRIALS_FILE) and path.with_name(PLAN_FILE).exists()
        return [_run_folder(path.parent) if in_run else ResultFiles(None, path)]
    sources = list(_search(path, MAX_DEPTH))
    if not sources:
        raise SoundstageError(Problem(f"has no {PLAN_FILE}", display_path(path), hint=_WHAT_TO_GIVE))
    return sources


def _search(folder: Path, depth: int) -> Iterator[ResultFiles]:
    if (folder / PLAN_FILE).exists():
        yield _run_folder(folder)
    elif (folder / TRIALS_FILE).exists():
        yield _bare_folder(folder)
    elif depth:
        for entry in sorted(folder.iterdir()):
            if entry.name.startswith(".") or entry.name == "__MACOSX":
                continue
            if entry.is_dir():
                yield from _search(entry, depth - 1)
            elif entry.suffix == ".jsonl" and depth == MAX_DEPTH:
                yield ResultFiles(None, entry)


def _bare_folder(folder: Path) -> ResultFiles:
    """Accept a folder with no plan only if another tool wrote it. Ours have lost theirs."""
    path = folder / TRIALS_FILE
    first = next(TrialFile(path).read(), None)
    if first and is_foreign_record(first[1].stored()):
        return ResultFiles(None, path)
    hint = f"Without it a lost trial would not show. To read the records anyway, name {TRIALS_FILE} itself."
    raise SoundstageError(Problem(f"has a {TRIALS_FILE} but no {PLAN_FILE}", display_path(folder), hint=hint))


def _run_folder(folder: Path) -> ResultFiles:
    trials = folder / TRIALS_FILE
    return ResultFiles(folder / PLAN_FILE, trials if trials.exists() else None)
