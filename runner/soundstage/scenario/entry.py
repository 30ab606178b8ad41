"""A scenario as a suite holds it: small, and opened when a trial needs it."""

import marshal
from dataclasses import dataclass
from pathlib import Path

from soundstage.core.plan import PlannedScenario
from soundstage.core.record import Tier
from soundstage.scenario.classes import world_class
from soundstage.scenario.config import Config
from soundstage.scenario.extends import Base, Document, inherit
from soundstage.scenario.matrix import Row
from soundstage.scenario.places import Origin
from soundstage.scenario.random_values import draw
from soundstage.scenario.scenario import Scenario
from soundstage.scenario.spec.scenario import ScenarioSpec
from soundstage.scenario.substitution import substitute
from soundstage.scenario.tiers import tiers_of
from soundstage.scenario.validation import validate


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
        document, drawn = draw(document, self.origin) if "random" in document else (document, {})
        spec = validate(ScenarioSpec, document, self.origin)
        world = world_class(spec.world, root, self.origin) if spec.world else None
        return Scenario(
            name, root, spec, tiers_of(spec, world), world, self.origin, self.line, self.config.spec, drawn
        )


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    tiers: tuple[Tier, ...]
    draft: bool
    planned: PlannedScenario
    recipe: Recipe
    row: Row | None
    unused: list[Scenario]
    """The scenario that reading it built, if that was kept. It serves one trial."""

    @property
    def path(self) -> Path:
        return Path(self.recipe.origin.path)

    def open(self) -> Scenario:
        if self.unused:
            return self.unused.pop()
        return self.recipe.build(self.name, self.recipe.document(self.row))
