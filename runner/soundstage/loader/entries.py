"""A scenario as a suite holds it: small, and opened when a trial needs it.

From a document's keys to its entries: one, or one for each matrix row.
"""

import marshal
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from soundstage.core.errors import Problem, SoundstageError, suggest
from soundstage.core.plan import PlannedScenario
from soundstage.core.record import Tier
from soundstage.loader.classes import listed_tools, world_class
from soundstage.loader.extends import Base, Bases, Document, inherit
from soundstage.loader.hashing import Hasher
from soundstage.loader.helpers import HelperFiles
from soundstage.loader.lint.run import lint
from soundstage.loader.matrix import Row, matrix_rows
from soundstage.loader.references import anchored, rewrite_files
from soundstage.loader.substitution import fill_random, matrix_uses, substitute
from soundstage.loader.tiers import tier_problems, tiers_of
from soundstage.scenario.agent import agent_problems
from soundstage.scenario.config import Config
from soundstage.scenario.names import folder_key, name_error, normal
from soundstage.scenario.places import Key, Origin
from soundstage.scenario.scenario import Scenario
from soundstage.scenario.spec.scenario import ScenarioSpec
from soundstage.scenario.spec.tool import Tool
from soundstage.scenario.validation import dotted, validate
from soundstage.system.files import display_path

_MAX_TOOL_SETS = 256
_tool_sets: dict[bytes, dict[str, Tool]] = {}


def _validated(document: Document, origin: Origin) -> ScenarioSpec:
    """Most scenarios have one of a few sets of tools. Each set is validated once, and shared."""
    written = marshal.dumps(document.get("tools"), 2)
    if tools := _tool_sets.get(written):
        return validate(ScenarioSpec, document | {"tools": {}}, origin).model_copy(update={"tools": tools})
    spec = validate(ScenarioSpec, document, origin)
    if len(_tool_sets) < _MAX_TOOL_SETS:
        _tool_sets[written] = spec.tools
    return spec


@dataclass(frozen=True, slots=True)
class Recipe:
    """One document or class. Its matrix rows share it, and it shares the files that it extends."""

    config: Config
    origin: Origin
    line: int
    bases: tuple[Base, ...]
    packed: bytes
    """Its own keys, without `matrix`."""

    def document(self, row: Row | None) -> Document:
        document = inherit(self.bases, marshal.loads(self.packed))
        document.pop("matrix", None)
        return document if row is None else substitute(document, row, self.origin)

    def build(self, name: str, document: Document) -> Scenario:
        root = self.config.root
        document, values = fill_random(document, self.origin) if "random" in document else (document, {})
        spec = _validated(document, self.origin)
        world = world_class(spec.world, root, self.origin) if spec.world else None
        return Scenario(
            name, root, spec, tiers_of(spec, world), world, self.origin, self.line, self.config.spec, values
        )


@dataclass(frozen=True, slots=True)
class ScenarioRef:
    name: str
    tiers: tuple[Tier, ...]
    draft: bool
    planned: PlannedScenario
    recipe: Recipe
    row: Row | None
    _cached: list[Scenario]
    """The scenario that reading it built, if that was kept. It serves one trial."""

    @property
    def path(self) -> Path:
        return Path(self.recipe.origin.path)

    def build(self) -> Scenario:
        if self._cached:
            return self._cached.pop()
        return self.recipe.build(self.name, self.recipe.document(self.row))


# How much of a suite, in bytes of packed documents, stays built for its first trial.
_KEPT_BYTES = 2**21


class EntryReader:
    """Gathers the entries of one suite, and their problems."""

    def __init__(self, config: Config) -> None:
        self.entries: dict[str, ScenarioRef] = {}
        self.problems: list[Problem] = []
        self.worlds: set[type] = set()
        """The classes that the entries use, with their bases."""
        self._config = config
        self._bases = Bases(config.root)
        self.warnings = self._bases.warnings
        self._hasher = Hasher()
        self._helpers = HelperFiles(config)
        self._sound_worlds: set[int] = set()
        self._room = _KEPT_BYTES
        self._taken: dict[str, Origin] = {}

    def add(self, stem: str, own: Document, origin: Origin, line: int) -> None:
        try:
            own = anchored(own, origin.path, self._config.root)
            if bases := self._bases.named_by(own, origin):
                origin = origin.extending([base.origin for base in bases])
            packed = marshal.dumps({key: value for key, value in own.items() if key != "matrix"})
            recipe = Recipe(self._config, origin, line, bases, packed)
            document = self._bases.merged(bases, own, origin)
            if "matrix" in document:
                self._add_rows(stem, recipe, matrix_rows(document, origin))
            else:
                self.problems += _uses_without_matrix(recipe, document)
                self.problems += self._add_entry(stem, "", recipe, None, document)
        except SoundstageError as error:
            self.problems += error.problems

    def _add_rows(self, stem: str, recipe: Recipe, rows: list[tuple[str, Row]]) -> None:
        """A line that is wrong in many rows is reported for the first of them."""
        reported: set[tuple[str | None, int | None]] = set()
        for label, row in rows:
            try:
                problems = self._add_entry(stem, f"[{label}]", recipe, row, recipe.document(row))
            except SoundstageError as error:
                problems = error.problems
            new = [each for each in problems if (each.file, each.line) not in reported]
            reported.update((each.file, each.line) for each in new)
            self.problems += [replace(each, message=f"{each.message} (row {label})") for each in new]

    def _add_entry(
        self, stem: str, label: str, recipe: Recipe, row: Row | None, document: Document
    ) -> list[Problem]:
        own_name = document.get("name")
        name = normal(f"{stem}/{own_name}{label}" if isinstance(own_name, str) else f"{stem}{label}")
        problems = [] if not isinstance(own_name, str | None) else list(self._claim(name, recipe.origin))
        try:
            scenario = recipe.build(name, document)
            problems += [*_problems(scenario, self._config), *_misplaced_files(document, recipe.origin)]
            planned = _planned(scenario, self._hasher.hash(document, scenario), self._helpers.of(scenario))
            problems += lint(scenario, document, self._sound_worlds)
        except SoundstageError as error:
            return problems + error.problems
        self.worlds.update(scenario.world_class.__mro__ if scenario.world_class else ())
        if self._room > 0:
            self._room -= len(marshal.dumps(document))
        kept = [scenario] if self._room > 0 and not scenario.random_values else []
        self.entries[name] = ScenarioRef(
            name, scenario.tiers, scenario.spec.draft, planned, recipe, row, kept
        )
        return problems

    def _claim(self, name: str, origin: Origin) -> Iterator[Problem]:
        if reason := name_error(name):
            hint = "A name is also the path of the scenario's fixtures."
            yield origin.problem(["name"], f"the name {name!r} {reason}", hint)
        elif first := self._taken.get(folder_key(name)):
            key = ["matrix" if first is origin else "name"]
            path, line = first.locate(key)
            hint = "Rename one. Names that differ only in case would also share a fixture folder."
            yield origin.problem(key, f"the name `{name}` is taken by {display_path(path)}:{line}", hint)
        else:
            self._taken[folder_key(name)] = origin


def _uses_without_matrix(recipe: Recipe, document: Document) -> Iterator[Problem]:
    if b"matrix" in recipe.packed or any(base.mentions_matrix for base in recipe.bases):
        for key in matrix_uses(document):
            yield recipe.origin.problem(key, f"`{dotted(key)}` uses `matrix`, but the scenario has none")


def _misplaced_files(document: Document, origin: Origin) -> list[Problem]:
    keys: list[Key] = []
    for name in document.keys() & {"tools", "expect", "flow", "script"}:
        rewrite_files(document[name], (name,), lambda _, key: keys.append(key))
    for index, turn in enumerate(turns if isinstance(turns := document.get("user"), list) else ()):
        rewrite_files(turn, ("user", index), lambda _, key: keys.append(key))
    hint = "Read the file into `state`, and use it from there."
    return [
        origin.problem(key, "`$file` works only in `state` and `files`", hint)
        for key in sorted(keys, key=str)
        if "literal" not in key and "equals" not in key
    ]


def _problems(scenario: Scenario, config: Config) -> Iterator[Problem]:
    spec = scenario.spec
    yield from tier_problems(scenario)
    yield from agent_problems(None, spec.agent, scenario.origin, ("agent",))
    yield from _patch_problems(scenario, config)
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


def _patch_problems(scenario: Scenario, config: Config) -> Iterator[Problem]:
    """Report a function that is patched under a misspelt name, since `never` could not fail for it."""
    shared, own = (agent.patch if agent else {} for agent in (config.spec.agent, scenario.spec.agent))
    if not (patch := shared | own):
        return
    tools = {*scenario.spec.tools, *listed_tools(scenario.world_class)}
    for name, target in patch.items():
        function = target.replace(":", ".").rpartition(".")[2]
        if name not in tools and function in tools - patch.keys():
            place = scenario if name in own else config
            message = f"`agent.patch` sends `{target}` to the tool `{name}`, which the world does not have"
            yield place.problem(("agent", "patch", name), message, f"Did you mean `{function}`?")


def _planned(scenario: Scenario, digest: str, helpers: dict[str, str]) -> PlannedScenario:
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
        tools=_fixed_name_tools(scenario) or dict.fromkeys(listed_tools(scenario.world_class), 1),
        helpers=helpers,
    )


def _fixed_name_tools(scenario: Scenario) -> dict[str, int]:
    """Each with its number of cases. A name with a random value in it is left out: no trial has it."""
    return {
        name: len(tool.all_cases)
        for name, tool in scenario.spec.tools.items()
        if not any(value in name for value in scenario.random_values.values())
    }
