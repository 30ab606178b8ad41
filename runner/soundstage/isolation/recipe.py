"""The layers of a project's image, from what changes least to what changes most."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import soundstage
from soundstage.core.errors import SoundstageError
from soundstage.isolation.extras import extra_requirements
from soundstage.isolation.install.manifests import Files
from soundstage.isolation.install.setup import Setup
from soundstage.isolation.install.versions import DEFAULT_PYTHON, Series, node_version, python_version
from soundstage.isolation.project import Project
from soundstage.scenario.finding import suggest_file
from soundstage.system.docker.archive import Contents, digest, gather
from soundstage.system.docker.images import Say
from soundstage.system.files import read_text

RUNNER_PYTHON = ("/opt/soundstage/bin/soundstage-python", "-I", "-B", "-X", "utf8")
PACKAGE = Path(soundstage.__file__).parent
FOLDER = "/opt/agent"
DOCKERFILE = ".soundstage.Dockerfile"

_OLDEST_FOR_RUNNER = (3, 11)
_LARGEST_SOURCE_BYTES = 2**18
_DOCKERFILE_HINT = (
    "The Engine API builds without BuildKit. If the Dockerfile needs that, "
    "run `docker build` yourself and name the result in `container.image`."
)
_SETUP_HINT = "`container.setup` says what to install, and `container.files` names the files that it needs."


class Layer(NamedTuple):
    """One build. Its image is named by its base and its `key`."""

    about: str
    dockerfile: str
    key: str
    files: Callable[[], Contents] = dict
    hint: str | None = None
    optional: bool = False
    """Whether the image is of use without it."""


class Recipe(NamedTuple):
    base: str | None
    layers: list[Layer]
    """Each is built on the one before. The last one copies the runner in."""
    runner_base: str
    """An image to pull, or one of the layers."""
    runner: Layer


def repository(project: Project) -> str:
    """Name the project's image repository.

    Each project has its own, so that removing its outdated images leaves those of others. The name ignores
    the checkout's location, or a cache would miss from one CI machine to the next.
    """
    config = project.config.path.relative_to(project.top.parent)
    return f"soundstage-{hashlib.sha256(os.fsencode(config)).hexdigest()[:12]}"


def tag(project: Project, base: str | None, layer: Layer) -> str:
    name = hashlib.sha256(ascii((base, layer.dockerfile, layer.key)).encode()).hexdigest()[:24]
    return f"{repository(project)}:{name}"


def read_recipe(project: Project, image: str | None, setup: Setup, say: Say) -> Recipe:
    """`image` is the user's own, if any."""
    stages = _stages()
    own = bool(image or project.config.spec.container.dockerfile)
    version = DEFAULT_PYTHON if own else python_version(project, say)
    base = image if own else _python_image(version)
    if own:
        layers = [] if image else [_own_dockerfile(project)]
    else:
        git = Layer("git", stages["git"], "", optional=True, hint="It comes from Debian's package servers.")
        layers = [Layer("Python's bytecode", stages["bytecode"], ""), git]
    if setup.dependencies.commands or setup.needs_node or setup.python.folders:
        node = node_version(project, say) if setup.needs_node else None
        layers.append(_dependencies(project, setup, node, own_image=own))
    if setup.python.folders:
        layers.append(_packages(project, setup))

    shares_python = not own and version >= _OLDEST_FOR_RUNNER
    runner_base = tag(project, base, layers[0]) if shares_python else _python_image(DEFAULT_PYTHON)
    stage = stages["runner"].replace(" --with-python", "") if shares_python else stages["runner"]
    runner = _layer("the runner", stage, runner_context(extra_requirements(project.live_variables)))
    final = stages["final"].replace("--from=runner", f"--from={tag(project, runner_base, runner)}")
    return Recipe(base, [*layers, Layer("the image", final, "")], runner_base, runner)


def runner_context(extras: bytes = b"") -> Contents:
    return {
        **gather(PACKAGE, "runner/soundstage", ["**/__pycache__", "isolation/checkout"]),
        "runner/requirements.txt": _from_checkout("runner/requirements.txt").read_bytes() + extras,
    }


def _from_checkout(name: str) -> Path:
    """Find one of our files from outside the package. A wheel carries a copy."""
    carried = PACKAGE / "isolation/checkout"
    return (carried if carried.is_dir() else PACKAGE.parents[1]) / name


def _stages() -> dict[str, str]:
    """Split our Dockerfile into one for each stage. Comments go, so that they do not change a name."""
    text = re.sub(r"(?m)^(#.*)?\n", "", _from_checkout("Dockerfile").read_text())
    parts = re.split(r"(?m)^FROM .* AS (\w+)\n", text)[1:]
    return {name: _on_base(body) for name, body in zip(parts[::2], parts[1::2], strict=True)}


def _on_base(*lines: str, before: str = "") -> str:
    return f"ARG BASE_IMAGE\n{before}FROM ${{BASE_IMAGE}}\n" + "\n".join(lines)


def _python_image(version: Series) -> str:
    return "python:{}.{}-slim-bookworm".format(*version)


def _layer(about: str, dockerfile: str, files: Contents, hint: str | None = None) -> Layer:
    return Layer(about, dockerfile, digest(files), lambda: files, hint)


def _run(script: str, *arguments: str) -> str:
    return f"RUN {json.dumps(['/bin/sh', '-ec', script, *arguments], ensure_ascii=False)}"


def _dependencies(project: Project, setup: Setup, node: Series | None, *, own_image: bool) -> Layer:
    root = os.path.relpath(setup.node_folders[0], setup.folder) if setup.node_folders else "."
    script = (
        f'mkdir -p "$HOME"; cd {FOLDER}; /bin/sh -ec "$0"; rm -rf /tmp/node-compile-cache; '
        # Node looks for packages in every folder above the agent's code, so it finds these from anywhere.
        f'if [ -d "$1" ] && [ ! -e /node_modules ]; then ln -s "$1" /node_modules; fi; '
        f"chmod -R a+rwX {FOLDER}; chmod -f a+w /etc/passwd /etc/group || true"
    )
    dockerfile = _on_base(
        *(["COPY --from=node /usr/local /usr/local"] if node else []),
        *(["USER root"] if own_image else []),
        f"ENV HOME={FOLDER}/.home TIKTOKEN_CACHE_DIR={FOLDER}/.home/.cache/tiktoken "
        + f"UV_PROJECT_ENVIRONMENT={FOLDER}/.venv UV_PYTHON=/usr/local/bin/python " * setup.python.uses_uv
        + f"PATH={FOLDER}/.venv/bin:{FOLDER}/node_modules/.bin:{FOLDER}/.home/.local/bin:${{PATH}}",
        f"COPY project/ {FOLDER}/",
        _run(
            script, "\n".join(setup.dependencies.commands), os.path.normpath(f"{FOLDER}/{root}/node_modules")
        ),
        before=f"FROM node:{node[0]}-bookworm-slim AS node\n" if node else "",
    )
    files = _context(project, setup.folder, setup.dependencies.files)
    return _layer("the project's dependencies", dockerfile, files, _SETUP_HINT)


def _packages(project: Project, setup: Setup) -> Layer:
    """Install the project's own packages as editable, in a copy that lies where the checkout will.

    The copy is then removed, so no code from the time of the build can run in place of the checkout's. An
    edit changes the layer's name only if it changes the metadata, or which packages there are.
    """
    python, top = setup.python, shlex.quote(str(project.top))
    script = (
        # There is no git history to take a version from.
        "export SETUPTOOLS_SCM_PRETEND_VERSION=0.0.0 PDM_BUILD_SCM_VERSION=0.0.0; umask 000; "
        f'mkdir -p {top}; cp -a /opt/source/. {top}; cd {top}; /bin/sh -ec "$0"; rm -rf /opt/source {top}'
    )
    dockerfile = _on_base("COPY project/ /opt/source/", _run(script, "\n".join(python.packages.commands)))
    metadata = _context(project, project.top, python.packages.files)
    names = sorted(str(path) for folder in python.folders for path in _top_level_packages(folder))

    def files() -> Contents:
        source = _context(project, project.top, {folder: folder for folder in python.folders})
        return {name: b"" if _is_large(path) else path for name, path in source.items()} | metadata

    key = ascii((digest(metadata), names))
    return Layer("the project's own packages", dockerfile, key, files, _SETUP_HINT, python.optional)


def _top_level_packages(folder: Path) -> Iterator[Path]:
    yield from folder.glob("*/__init__.py")
    yield from folder.glob("src/*/__init__.py")


def _is_large(source: Path | bytes) -> bool:
    return isinstance(source, Path) and source.lstat().st_size > _LARGEST_SOURCE_BYTES


def _context(project: Project, folder: Path, files: Files) -> dict[str, Path | bytes]:
    """Name each file by its place below `project/`, which stands for `folder`."""
    whole: dict[str, Path | bytes] = {"project": folder.resolve()}
    single: dict[str, Path | bytes] = {}
    for path, source in files.items():
        name = os.path.normpath(Path("project", path.relative_to(folder)))
        if isinstance(source, Path) and source.is_dir():
            whole |= project.files(source, name, "**/node_modules")
        else:
            single[name] = source.resolve() if isinstance(source, Path) else source
    return whole | single


def _own_dockerfile(project: Project) -> Layer:
    config, spec = project.config, project.config.spec.container
    dockerfile, folder = config.root / (spec.dockerfile or ""), config.root / spec.context
    for key, path, found in (
        ("dockerfile", dockerfile, dockerfile.is_file()),
        ("context", folder, folder.is_dir()),
    ):
        if not found:
            message = f"`container.{key}` names `{getattr(spec, key)}`, which is not there"
            raise SoundstageError(config.problem(("container", key), message, suggest_file(str(path))))
    lists = (dockerfile.with_name(f"{dockerfile.name}.dockerignore"), folder / ".dockerignore")
    lines = next((read_text(path).splitlines() for path in lists if path.is_file()), [])
    ignored = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    files = project.files(folder, "", *ignored)
    return _layer("`container.dockerfile`", read_text(dockerfile), files, _DOCKERFILE_HINT)
