"""Reading all of a project's scenarios, and finding all that is wrong with them."""

import marshal
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from soundstage.core.errors import Problem, SoundstageError, suggest
from soundstage.core.plan import PlannedScenario
from soundstage.scenario.agent import agent_faults
from soundstage.scenario.classes import class_document, class_origin, is_scenario, world_classes
from soundstage.scenario.config import Config
from soundstage.scenario.entry import Entry, Recipe
from soundstage.scenario.extends import Bases, Document, inherit
from soundstage.scenario.finding import YAML_SUFFIXES, scenario_files, suggest_file
from soundstage.scenario.hashing import Hasher
from soundstage.scenario.matrix import Row, matrix_rows
from soundstage.scenario.names import folded, name_fault, normal
from soundstage.scenario.places import Origin
from soundstage.scenario.references import anchored
from soundstage.scenario.scenario import Scenario
from soundstage.scenario.tiers import tier_faults
from soundstage.scenario.validation import describe
from soundstage.scenario.yaml_reader import read_numbered
from soundstage.system.files import shown

__all__ = ["Entry", "Suite", "load_suite", "read_suite"]

_NOT_A_SCENARIO = "If the file is not meant to be a scenario, start its name with `_`."


@dataclass(frozen=True, slots=True)
class Suite:
    entries: dict[str, Entry]
    """Sorted by name."""


def load_suite(config: Config) -> Suite:
    """Every scenario in the config's folders. The error lists every problem."""
    suite, problems = read_suite(config)
    if problems:
        raise SoundstageError(*problems)
    return suite


def read_suite(config: Config) -> tuple[Suite, list[Problem]]:
    """The scenarios that could be read, and all that is wrong. Only `load_suite` gives a suite to run."""
    reader = _Reader(config)
    for index, folder in enumerate(config.spec.scenarios):
        reader.read_folder(os.path.normpath(config.root / folder), index)
    problems = dict.fromkeys(reader.problems or reader.idle_worlds())
    return Suite(dict(sorted(reader.entries.items()))), list(problems)


class _Reader:
    def __init__(self, config: Config) -> None:
        self.entries: dict[str, Entry] = {}
        self.problems: list[Problem] = []
        self._config = config
        self._bases = Bases()
        self._hasher = Hasher()
        self._taken: dict[str, Origin] = {}
        self._idle: dict[type, str] = {}
        self._used: set[type] = set()

    def read_folder(self, folder: str, index: int) -> None:
        config = self._config
        if not os.path.isdir(folder):
            hint = suggest_file(folder) or "Create it, or name your folders under `scenarios:`."
            message = f"the scenarios folder {shown(Path(folder))} does not exist"
            self.problems.append(config.problem(("scenarios", index), message, hint))
            return
        own = [
            config.root / f"{stem}{end}" for stem in ("soundstage", "requirements") for end in YAML_SUFFIXES
        ]
        for path in scenario_files(folder, set(map(str, (config.path, config.fixtures, *own)))):
            stem = path[len(folder) :].lstrip(os.sep).rpartition(".")[0]
            try:
                (self._read_python if path.endswith(".py") else self._read_yaml)(path, stem)
            except SoundstageError as error:
                self.problems += error.problems

    def idle_worlds(self) -> Iterator[Problem]:
        """Classes that have a scenario's checks but would never run, for want of a `user`."""
        for world, path in self._idle.items():
            if world not in self._used and vars(world).keys() & {
                "expect",
                "flow",
                "script",
                "rubric",
                "tiers",
            }:
                hint = "Give it one, or start the class's name with `_`."
                yield Origin(path, world.__name__).problem((), f"`{world.__name__}` has no `user`", hint)

    def _read_yaml(self, path: str, stem: str) -> None:
        documents = read_numbered(Path(path))
        if not documents:
            raise SoundstageError(Problem("holds no scenario", shown(Path(path)), hint=_NOT_A_SCENARIO))
        for index, (line, document) in enumerate(documents):
            origin = Origin(path, index)
            if not isinstance(document, dict):
                message = f"a scenario must be a mapping of keys, not {describe(document)}"
                hint = "Put `---` between scenarios. " if isinstance(document, list) else ""
                self.problems.append(origin.problem((), message, hint + _NOT_A_SCENARIO))
                continue
            if len(documents) > 1 and document.get("name") is None:
                self.problems.append(origin.problem((), "each scenario in a file of several needs a `name`"))
                document["name"] = f"line {line}"
            self._add(stem, document, origin, line)

    def _read_python(self, path: str, stem: str) -> None:
        worlds = world_classes(path, self._config.root).values()
        self._idle |= {world: path for world in worlds if not is_scenario(world)}
        scenarios = list(filter(is_scenario, worlds))
        for world in scenarios:
            origin = class_origin(world, path)
            document = class_document(world, origin)
            if len(scenarios) > 1:
                document.setdefault("name", world.__name__)
            self._add(stem, document, origin, origin.locate(())[1])

    def _add(self, stem: str, own: Document, origin: Origin, line: int) -> None:
        try:
            own = anchored(own, origin.path)
            if bases := self._bases.named_by(own, origin):
                origin = Origin(origin.path, origin.part, (*(base.origin for base in bases), *origin.parents))
            document = inherit(bases, own)
            rows = matrix_rows(document["matrix"], origin) if "matrix" in document else None
        except SoundstageError as error:
            self.problems += error.problems
            return
        own.pop("matrix", None)
        recipe = Recipe(self._config, origin, line, bases, marshal.dumps(own))
        if rows is None:
            document.pop("matrix", None)
            self._add_row(stem, "", recipe, None, document)
        for label, row in rows or ():
            self._add_row(stem, f"[{label}]", recipe, row, None)

    def _add_row(self, stem: str, label: str, recipe: Recipe, row: Row | None, document: Any) -> None:
        try:
            document = recipe.document(row) if document is None else document
            own_name = document.get("name")
            name = normal(f"{stem}{label}" if own_name is None else f"{stem}/{own_name}{label}")
            self._claim(name, recipe.origin)
            scenario = recipe.build(name, document)
            self.problems += _faults(scenario, self._config)
            planned = _planned(scenario, self._hasher.hash(document, scenario))
        except SoundstageError as error:
            self.problems += error.problems
            return
        self._used.update(scenario.world_class.__mro__ if scenario.world_class else ())
        self.entries[name] = Entry(name, scenario.tiers, scenario.spec.draft, planned, recipe, row)

    def _claim(self, name: str, origin: Origin) -> None:
        if fault := name_fault(name):
            hint = "A name is also the path of the scenario's fixtures."
            self.problems.append(origin.problem(["name"], f"the name {name!r} {fault}", hint))
        elif first := self._taken.get(folded(name)):
            key = ["matrix" if first is origin else "name"]
            path, line = first.locate(key)
            hint = "Rename one. Names that differ only in case would share a fixture folder."
            self.problems.append(
                origin.problem(key, f"the name `{name}` is taken by {shown(path)}:{line}", hint)
            )
        else:
            self._taken[folded(name)] = origin


def _faults(scenario: Scenario, config: Config) -> Iterator[Problem]:
    spec = scenario.spec
    yield from tier_faults(scenario)
    yield from agent_faults(None, spec.agent, scenario.origin, ("agent",))
    for key in ("state", "tools") if spec.world else ():
        if getattr(spec, key):
            yield scenario.problem(
                key, f"`{key}` cannot stand beside a Python world", "Move it into the class."
            )
    for index, requirement in enumerate(spec.covers):
        if requirement not in config.requirements:
            hint = (
                suggest(requirement, config.requirements) or "Add it to requirements.yaml, beside the config."
            )
            yield scenario.problem(("covers", index), f"there is no requirement `{requirement}`", hint)


def _planned(scenario: Scenario, digest: str) -> PlannedScenario:
    spec = scenario.spec
    return PlannedScenario(
        hash=digest,
        file=scenario.file,
        line=scenario.line,
        critical=spec.critical,
        description=spec.description.strip(),
        tags=tuple(spec.tags),
        covers=tuple(dict.fromkeys(spec.covers)),
        min_pass_rate=spec.min_pass_rate,
        tools={name: len(tool.all_cases) for name, tool in spec.tools.items()},
    )
