"""The fixtures that a project has on disk, and which of them nothing uses."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from soundstage.core.errors import SoundstageError
from soundstage.core.record import Tier
from soundstage.recording.folder import MODEL_FILE, fixture_files, server_file, service_file
from soundstage.scenario.config import Config
from soundstage.scenario.entry import Entry
from soundstage.scenario.names import folded
from soundstage.scenario.suite import Suite
from soundstage.system.files import read_text, write_failure
from soundstage.wire.values import mapping, parse

_SCRIPTED = "+script"


@dataclass(frozen=True, slots=True)
class Fixture:
    """One folder of fixture files."""

    name: str
    variant: str | None
    folder: Path
    files: list[Path]
    entry: Entry | None
    """Its scenario. None when the scenario or the variant is gone."""

    @property
    def label(self) -> str:
        return f"{self.name}/@{self.variant}" if self.variant else self.name

    @property
    def trial(self) -> tuple[str, Tier, str | None]:
        """The scenario, tier and variant that read it."""
        scripted = (self.variant or "").endswith(_SCRIPTED) or (
            self.entry and "replay" not in self.entry.tiers
        )
        variant = (self.variant or "").removesuffix(_SCRIPTED) or None
        return self.name, "deterministic" if scripted else "replay", variant

    def orphans(self) -> list[Path]:
        """The files that belong to no scenario, variant, server or service."""
        if self.entry is None:
            return self.files
        if all(path.name == MODEL_FILE for path in self.files):
            return []
        scenario = self.entry.open()
        used = {MODEL_FILE, *map(server_file, scenario.spec.mcp), *map(service_file, scenario.services)}
        return [path for path in self.files if folded(path.name) not in set(map(folded, used))]


def find_fixtures(config: Config, suite: Suite) -> list[Fixture]:
    entries = {folded(name): entry for name, entry in suite.entries.items()}
    variants = {"", *map(folded, config.spec.variants)}
    fixtures = []
    for folder in _folders(config.fixtures):
        name, _, variant = folder.relative_to(config.fixtures).as_posix().partition("/@")
        known = folded(variant.removesuffix(_SCRIPTED)) in variants
        entry = entries.get(folded(name)) if known else None
        if files := fixture_files(folder):
            fixtures.append(Fixture(entry.name if entry else name, variant or None, folder, files, entry))
    return sorted(fixtures, key=lambda fixture: (fixture.name, fixture.variant or ""))


def _folders(top: Path) -> Iterator[Path]:
    """Links are not followed, and a folder with a config of its own is another project's."""
    for parent, below, _ in os.walk(top):
        folders = [Path(parent, name) for name in below if not name.startswith(".")]
        own = [each for each in folders if not each.is_symlink() and not any(each.glob("soundstage.y*ml"))]
        below[:] = [each.name for each in own]
        yield from own


def is_fixture(path: Path) -> bool:
    """Whether a file says that it is a recording. A name such as `model.json` is not proof."""
    try:
        text = read_text(path)
    except SoundstageError:
        return False
    header = mapping(parse(text.lstrip().partition("\n")[0] if path.suffix == ".jsonl" else text))
    return type(header.get("format")) is int and "attempts" in header


def remove(path: Path, top: Path) -> None:
    """Delete a file below `top`, and the folders that this leaves empty."""
    try:
        path.unlink()
    except OSError as error:
        raise write_failure(path, error) from None
    with suppress(OSError):
        for folder in path.relative_to(top).parents[:-1]:
            (top / folder).rmdir()
