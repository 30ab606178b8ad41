"""The Dockerfile's first step: `bundle.py FOLDER REQUIREMENTS` gives the runner an environment of its own.

With `--with-python`, the folder also gets this interpreter and every shared library that it uses, down to the
C library and its loader. So it runs on any base that has `/bin/sh`, and leaves the variables alone.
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
_NOT_IMPORTED = re.compile(r"/site-packages/(pydantic/v1|pycparser|cffi|docker)/")


def bundle(folder: Path, requirements: Path, *, with_python: bool) -> None:
    standard = Path(sysconfig.get_path("stdlib"))
    library, python = folder / "lib" / standard.name, folder / "bin/soundstage-python"
    packages = library / "site-packages"
    _install(requirements, packages)
    (packages / "soundstage.pth").write_text(f"{folder}/source\n")
    (packages / "sitecustomize.py").write_text("import soundstage.isolation.agent_packages\n")
    _write_command(folder / "bin/soundstage", f"{python} -I -B -X utf8 -m soundstage")
    if with_python:
        shutil.copytree(standard, library, ignore=shutil.ignore_patterns(*_UNUSED), dirs_exist_ok=True)
        _copy_interpreter(folder, python)
    else:
        python.symlink_to(interpreter := Path(sys.executable).resolve())
        settings = f"home = {interpreter.parent}\ninclude-system-site-packages = false\n"
        (folder / "pyvenv.cfg").write_text(settings)
    unchecked = PycInvalidationMode.UNCHECKED_HASH
    compileall.compile_dir(library, rx=_NOT_IMPORTED, quiet=2, workers=0, invalidation_mode=unchecked)


def _copy_interpreter(folder: Path, python: Path) -> None:
    native = folder / "native"
    native.mkdir()
    interpreter = shutil.copy(sys.executable, native / "python")
    for needed in _shared_libraries([Path(sys.executable).resolve(), *(folder / "lib").rglob("*.so")]):
        if not needed.is_relative_to(folder):
            shutil.copy(needed, native)
    (loader,) = native.glob("ld-*")
    _write_command(python, f"{loader} --library-path {native} --argv0 {python} {interpreter}")


def _install(requirements: Path, target: Path) -> None:
    options = ["--quiet", "--no-deps", "--no-compile", "--no-cache-dir", "--only-binary=:all:"]
    options += ["--disable-pip-version-check", "--root-user-action=ignore"]
    pip = [sys.executable, "-m", "pip", "install", *options]
    subprocess.run([*pip, f"--target={target}", f"--requirement={requirements}"], check=True)
    for tests in list(target.glob("**/tests")):
        shutil.rmtree(tests, ignore_errors=True)
    for source in [path for path in target.rglob("*") if path.suffix in (".c", ".h", ".pyx", ".pyi")]:
        source.unlink()


def _shared_libraries(programs: list[Path]) -> set[Path]:
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=False).stdout
    return {Path(path) for path in re.findall(r"(/\S+) \(0x", listing)}


def _write_command(path: Path, words: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
    path.chmod(0o755)


if __name__ == "__main__":
    bundle(Path(sys.argv[1]), Path(sys.argv[2]), with_python="--with-python" in sys.argv)
