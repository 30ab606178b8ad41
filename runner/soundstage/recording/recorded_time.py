"""The time at which a fixture was recorded, which each of its files holds as `now`, and its random `seed`."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from soundstage.core.errors import SoundstageError
from soundstage.recording.folder import MODEL_FILE, fixture_files
from soundstage.system.files import read_text

_FIRST_KEY = re.compile(r'\A\{(\s*)"format": \d+,')


def recorded_time(folder: Path) -> datetime | None:
    """The time of a folder's fixture, if it has one. A damaged file is reported when it is replayed."""
    return recorded_time_and_seed(folder)[0]


def recorded_time_and_seed(folder: Path) -> tuple[datetime | None, str | None]:
    """Only a fixture that was kept from a benchmark has a seed of its own."""
    for path in _model_first(folder):
        with suppress(SoundstageError, ValueError, TypeError, AttributeError, RecursionError):
            header = _header(read_text(path))
            return datetime.fromisoformat(header["now"]) if header.get("now") else None, header.get("seed")
    return None, None


def _model_first(folder: Path) -> Iterator[Path]:
    yield folder / MODEL_FILE
    yield from reversed(fixture_files(folder))


def _header(text: str) -> Any:
    """The opening object. As we write it, the time comes before the exchanges, which may be megabytes."""
    end = text.find('\n  "exchanges": ')
    if end > 0 and '"now":' in (start := text[:end]):
        text = start + '"exchanges": []}'
    return json.JSONDecoder().raw_decode(text.lstrip())[0]


def with_time(files: Mapping[str, str], now: datetime | None, seed: str | None = None) -> dict[str, str]:
    """Newly recorded files, by name, with the time and seed added to the header of each."""
    if now is None:
        return dict(files)

    def added(found: re.Match[str]) -> str:
        pairs = {"now": now.isoformat()} | ({"seed": seed} if seed else {})
        return found[0] + "".join(
            f'{found[1] or " "}"{key}": {json.dumps(each)},' for key, each in pairs.items()
        )

    return {name: _FIRST_KEY.sub(added, text) for name, text in files.items()}
