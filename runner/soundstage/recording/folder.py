"""A scenario's fixture folder: which files are fixtures, and replacing them without losing any."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from soundstage.system.files import write_atomic, write_failure

MODEL_FILE = "model.json"

_FIXTURE_NAME = re.compile(r"model\.json|mcp-.+\.jsonl|http-.+\.json")


def is_fixture_name(name: str) -> bool:
    return bool(_FIXTURE_NAME.fullmatch(name))


def fixture_files(folder: Path) -> list[Path]:
    """The folder's own fixtures, without those of its variants and of scenarios nested in it."""
    if not folder.is_dir():
        return []
    return sorted(path for path in folder.iterdir() if is_fixture_name(path.name) and path.is_file())


@dataclass(frozen=True, slots=True)
class Staged:
    path: Path
    """A temporary folder with the new files, to replay from before they replace the old."""
    folder: Path
    names: tuple[str, ...]

    def commit(self) -> None:
        """Make the staged files the folder's fixtures. All are on its disk before the first is replaced."""
        incoming = {name: self.folder / f".{name}.{os.getpid()}.new" for name in self.names}
        try:
            for name, path in incoming.items():
                write_atomic(path, (self.path / name).read_bytes(), durable=True)
            for name, path in incoming.items():
                path.replace(self.folder / name)
            for path in fixture_files(self.folder):
                if path.name not in incoming:
                    path.unlink()
        except OSError as error:
            raise write_failure(self.folder, error) from None
        finally:
            for path in incoming.values():
                with contextlib.suppress(OSError):
                    path.unlink()
            self.discard()

    def discard(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


def stage(folder: Path, files: Mapping[str, str]) -> Staged:
    """Set new fixtures aside for `folder`, which is not touched until they are committed."""
    try:
        staged = Staged(Path(tempfile.mkdtemp(prefix="soundstage-staged-")), folder, tuple(files))
    except OSError as error:
        raise write_failure(Path(tempfile.gettempdir()), error) from None
    try:
        for name, text in files.items():
            write_atomic(staged.path / name, text)
    except BaseException:
        staged.discard()
        raise
    return staged
