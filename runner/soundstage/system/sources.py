"""Finding a project's own source files."""

import os
from collections.abc import Container, Iterator
from pathlib import Path

SOURCE_SUFFIXES = (
    *(".py", ".js", ".mjs", ".cjs", ".ts", ".mts"),
    *(".go", ".rs", ".rb", ".java", ".kt", ".cs", ".php"),
)
_DEPENDENCIES = ("node_modules", "site-packages")


def source_files(root: Path, suffixes: tuple[str, ...], skipped: Container[str] = ()) -> Iterator[Path]:
    """Hidden folders, virtual environments and installed packages are left out."""
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(
            name
            for name in folders
            if not (name.startswith(".") or name in _DEPENDENCIES or name in skipped)
            and not os.path.exists(f"{folder}/{name}/pyvenv.cfg")
        )
        for name in sorted(files):
            if name.endswith(suffixes) and os.path.isfile(f"{folder}/{name}"):
                yield Path(folder, name)
