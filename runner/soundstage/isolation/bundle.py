"""The Dockerfile's first step: `bundle.py FOLDER REQUIREMENTS` gives the runner a Python of its own.

The folder gets this interpreter, the pinned packages, and every shared library that they use, down to the C
library and its loader. So it runs on any base that has `/bin/sh`, and leaves the variables alone.
"""

import compileall
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from py_compile import PycInvalidationMode

_UNUSED = (
    *("site-packages", "__pycache__", "config-*", "test", "_test*", "ensurepip", "lib2to3", "pydoc_data"),
    *("idlelib", "tkinter", "_tkinter*", "turtledemo"),
)


def bundle(folder: Path, requirements: Path) -> None:
    standard = Path(sysconfig.get_path("stdlib"))
    library = folder / "lib" / standard.name
    shutil.copytree(standard, library, ignore=shutil.ignore_patterns(*_UNUSED))
    _install(requirements, library / "site-packages")
    # The second line lets a Python world import the agent's packages, where the base has this same Python.
    (library / "site-packages/soundstage.pth").write_text(
        f"{folder}/source\n{sysconfig.get_path('purelib')}\n"
    )
    compileall.compile_dir(library, quiet=2, workers=0, invalidation_mode=PycInvalidationMode.UNCHECKED_HASH)

    native = folder / "native"
    native.mkdir()
    interpreter = shutil.copy(sys.executable, native / "python")
    for needed in _shared_libraries([Path(sys.executable).resolve(), *library.rglob("*.so")]):
        if not needed.is_relative_to(folder):
            shutil.copy(needed, native)
    (loader,) = native.glob("ld-*")
    python = folder / "bin/soundstage-python"
    _write_command(python, f"{loader} --library-path {native} --argv0 {python} {interpreter}")
    _write_command(folder / "bin/soundstage", f"{python} -I -B -X utf8 -m soundstage")


def _install(requirements: Path, target: Path) -> None:
    options = ["--quiet", "--no-deps", "--no-compile", "--no-cache-dir", "--only-binary=:all:"]
    options += ["--disable-pip-version-check", "--root-user-action=ignore"]
    pip = [sys.executable, "-m", "pip", "install", *options]
    subprocess.run([*pip, f"--target={target}", f"--requirement={requirements}"], check=True)


def _shared_libraries(programs: list[Path]) -> set[Path]:
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=False).stdout
    return {Path(path) for path in re.findall(r"(/\S+) \(0x", listing)}


def _write_command(path: Path, words: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
    path.chmod(0o755)


if __name__ == "__main__":
    bundle(Path(sys.argv[1]), Path(sys.argv[2]))
