"""The versions of Python and Node that a project's own files ask for."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from soundstage.isolation.install.manifests import read_manifest, table
from soundstage.isolation.project import Project
from soundstage.system.files import display_path, read_text

Series = tuple[int, ...]
"""What an image is chosen by: Python's first two numbers, or Node's first."""

DEFAULT_PYTHON: Series = (3, 12)
DEFAULT_NODE: Series = (22,)

# For a range, the first that it allows is taken. The last is the oldest that has an image.
_PYTHONS = (DEFAULT_PYTHON, (3, 13), (3, 14), (3, 11), (3, 10), (3, 9), (3, 8))
_NODES = (DEFAULT_NODE, (24,), (20,), (26,), (18,), (16,))
_NODE_NAMES = {
    "dubnium": "10",
    "erbium": "12",
    "fermium": "14",
    "gallium": "16",
    "hydrogen": "18",
    "iron": "20",
    "jod": "22",
    "krypton": "24",
}
_BOUND = re.compile(r"(===?|!=|~=|[<>]=?|[=^~]|) *v?(\d+(?:\.\d+)*)")


def python_version(project: Project, say: Callable[[str], None]) -> Series:
    for path, text in _declared(project, (".python-version",), "python"):
        if found := re.search(r"(?<![\d.])[23]\.\d+", text):
            return _nearest("Python", found[0], _PYTHONS, path, say)
    for folder in project.upwards(project.agent_folder):
        document = read_manifest(path := folder / "pyproject.toml")
        poetry = table(document, "tool", "poetry", "dependencies").get("python")
        if wanted := table(document, "project").get("requires-python") or poetry:
            return _nearest("Python", str(wanted), _PYTHONS, path, say)
    return DEFAULT_PYTHON


def node_version(project: Project, say: Callable[[str], None]) -> Series:
    for path, text in _declared(project, (".nvmrc", ".node-version"), "node(?:js)?"):
        if found := re.match(r"v?(\d+)", _NODE_NAMES.get(text.lower().removeprefix("lts/"), text)):
            return _nearest("Node", found[1], _NODES, path, say)
    for folder in project.upwards(project.agent_folder):
        document = read_manifest(path := folder / "package.json")
        if wanted := table(document, "volta").get("node") or table(document, "engines").get("node"):
            return _nearest("Node", str(wanted), _NODES, path, say)
    return DEFAULT_NODE


def _declared(project: Project, names: Sequence[str], tool: str) -> Iterator[tuple[Path, str]]:
    """Yield what each version manager's file says, the nearest to the agent first."""
    patterns = dict.fromkeys(names, r"^\s*([^#\s]+)")
    patterns |= dict.fromkeys(
        (".tool-versions", "mise.toml", ".mise.toml"), rf"^{tool}\b[ \t=\[\"']+([\w./*-]+)"
    )
    for folder in project.upwards(project.agent_folder):
        for name, pattern in patterns.items():
            if (path := folder / name).is_file() and (found := re.search(pattern, read_text(path), re.M)):
                yield path, found[1]


def _nearest(
    tool: str, wanted: str, usual: Sequence[Series], path: Path, say: Callable[[str], None]
) -> Series:
    """Choose the first of the usual versions that a range allows, one that it names, or else the default."""
    default, oldest = usual[0], usual[-1]
    named = [_numbers(number)[: len(oldest)] for _, number in _BOUND.findall(wanted)]
    for series in (*usual, *named):
        if len(series) == len(oldest) and series >= oldest and _allows(wanted, series):
            return series
    say(
        f"warning: {display_path(path)} asks for {tool} `{wanted}`, which no default image has, so the agent "
        f"gets {'.'.join(map(str, default))}. Give `container.image` an image that has it."
    )
    return default


def _allows(wanted: str, series: Series) -> bool:
    """Whether some release of a series is in a range, as pip, Poetry or npm writes one."""
    ranges = re.sub(r"(\S+) - (\S+)", r">=\1 <=\2", wanted).split("||")
    return any(
        all(_within(sign, _numbers(number), series) for sign, number in _BOUND.findall(each))
        for each in ranges
    )


def _within(sign: str, bound: Series, series: Series) -> bool:
    ours, theirs, inside = series[: len(bound)], bound[: len(series)], any(bound[len(series) :])
    match sign:
        case ">" | ">=":
            return ours >= theirs
        case "<":
            return ours < theirs or (inside and ours == theirs)
        case "<=":
            return ours <= theirs
        case "!=":
            return ours != theirs or len(bound) > len(series)
        case "^" | "~=":
            fixed = 1 if sign == "^" else len(bound) - 1
            return ours >= theirs and ours[:fixed] == theirs[:fixed]
    return ours == theirs


def _numbers(version: str) -> Series:
    return tuple(map(int, version.split(".")))
