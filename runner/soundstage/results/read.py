"""Stored results, read back and merged."""

import re
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path

from soundstage.core.codec import encode
from soundstage.core.errors import Problem, SoundstageError
from soundstage.core.plan import Gate, Plan, PlannedScenario
from soundstage.core.record import TIERS, Status, Tier, TrialKey, TrialRecord
from soundstage.results.plans import merge_plans, read_plan
from soundstage.results.row import NO_RECORD, TrialRow, row_of
from soundstage.results.trials_file import RecordLocation, TrialFile, find_sources
from soundstage.system.files import display_path

GroupKey = tuple[Tier, str | None]
"""A tier and a variant."""

_WORST_FIRST: tuple[Status, ...] = ("failed", "stale", "error", "skipped", "passed")
_OUR_HEAD = re.compile(
    rb'{"scenario":"[^"]*","tier":"\w+","trial":\d+,"status":"\w+","format":\d+,'
    rb'(?:"variant":(?:null|"[^"]+"),)?"critical":(?P<critical>true|false),'
)


@dataclass
class Results:
    """The plan and trials of a run. Its files stay open, so the folder may be moved or replaced."""

    plan: Plan | None
    """The plans merged into one. None when only bare `.jsonl` files were read."""
    trials: list[TrialRow]
    """One for each trial, by scenario, tier, variant and number. Unrecorded ones are errors."""
    gaps: list[str] = field(default_factory=list)
    """What is missing or foreign, a sentence each. With any, the results are partial."""
    notes: list[str] = field(default_factory=list)
    """What the reader corrected, such as a trial recorded twice."""
    name: str = ""
    """The paths that were read, for messages."""
    places: dict[TrialKey, RecordLocation] = field(default_factory=dict, repr=False)

    @property
    def gate(self) -> Gate | None:
        """The run's thresholds. Bare records have none."""
        return self.plan.gate if self.plan and self.plan.command != "report" else None

    @property
    def partial(self) -> bool:
        """Whether the run stopped early, or a shard or a planned trial is missing."""
        stopped = self.plan and self.plan.stopped
        return bool(stopped or self.gaps) or not all(trial.recorded for trial in self.trials)

    @property
    def scenarios(self) -> dict[str, PlannedScenario]:
        return self.plan.scenarios if self.plan else {}

    @cached_property
    def groups(self) -> dict[GroupKey, list[TrialRow]]:
        groups: dict[GroupKey, list[TrialRow]] = {}
        for trial in self.trials:
            groups.setdefault((trial.tier, trial.variant), []).append(trial)
        return {
            key: groups[key] for key in sorted(groups, key=lambda key: (TIERS.index(key[0]), key[1] or ""))
        }

    @cached_property
    def by_key(self) -> dict[TrialKey, TrialRow]:
        return {trial.key: trial for trial in self.trials}

    def is_statistical(self, group: GroupKey) -> bool:
        """Whether a group is gated on its rates. In the others every critical trial must pass."""
        if self.plan and self.plan.command not in ("benchmark", "judge", "report"):
            return False
        trials = self.groups[group]
        several = len(trials) > len({trial.scenario for trial in trials})
        return group[0] == "benchmark" or (group[0] == "judge" and several)

    def records(self) -> Iterator[TrialRecord]:
        """The whole record of each of `trials`, in that order, read from disk one at a time."""
        return (self.record(trial.key) for trial in self.trials)

    def record(self, key: TrialKey) -> TrialRecord:
        """Read one trial's whole record. Raises `KeyError` for a key that is not in `by_key`."""
        trial = self.by_key[key]
        if trial.recorded:
            # The caller may change its record's lists and mappings, which the next one must not see.
            kept = self.places[key].record()
            record = TrialRecord(*(copy(getattr(kept, each.name)) for each in fields(kept)))
        else:
            record = TrialRecord(trial.scenario, trial.tier, trial.trial, "error", reason=NO_RECORD)
        record.variant, record.critical = trial.variant, trial.critical
        if record.file is None and (planned := self.scenarios.get(trial.scenario)) and planned.file:
            record.file, record.line = planned.file, planned.line
        return record

    def lines(self, trials: Iterable[TrialRow]) -> Iterator[bytes]:
        """Each one's record as JSON, with no line end. What we wrote ourselves is not parsed again."""
        for trial in trials:
            stored = self.places[trial.key].stored().rstrip() if trial.recorded else b""
            head = _OUR_HEAD.match(stored)
            as_stored = head and (head["critical"] == b"true") == trial.critical
            yield stored if as_stored else encode(self.record(trial.key))


def read_results(paths: Sequence[Path], *, lone_shard: bool = False) -> Results:
    """Read results folders, folders that contain several of those, and bare `.jsonl` files, as one.

    A shard without the others is partial, unless `lone_shard` asks for that shard's own verdict.
    """
    sources = find_sources(paths)
    plans = [read_plan(source.plan) for source in sources if source.plan]
    plan = merge_plans(plans, lone_shard=lone_shard) if plans else None
    results = Results(plan, [], list(plan.gaps) if plan else [], name=", ".join(map(display_path, paths)))
    found = _RowCollector()
    for source in sources:
        if source.trials is None:
            continue
        file = TrialFile(source.trials)
        for record, place in file.read():
            found.add(row_of(record), place)
        if file.torn_line:
            # A plan shows which trial was lost. Without one, it may have been a failure.
            messages = results.notes if source.plan else results.gaps
            messages.append(f"The last line of {display_path(file.path)} (line {file.torn_line}) is cut off.")
        elif not source.plan and not file.count:
            raise SoundstageError(
                Problem("has no trials", display_path(file.path), hint="Check what wrote it.")
            )
    if plan:
        found.complete(plan)
    results.trials = sorted(found.trials.values(), key=_order)
    results.places = found.places
    results.notes += found.notes()
    return results


def _order(trial: TrialRow) -> tuple[str, int, str, int]:
    return (trial.scenario, TIERS.index(trial.tier), trial.variant or "", trial.trial)


@dataclass
class _RowCollector:
    """One row for each trial, however often it was recorded."""

    trials: dict[TrialKey, TrialRow] = field(default_factory=dict)
    places: dict[TrialKey, RecordLocation] = field(default_factory=dict)
    repeated: set[TrialKey] = field(default_factory=set)
    conflicting: set[TrialKey] = field(default_factory=set)

    def add(self, trial: TrialRow, place: RecordLocation) -> None:
        key = trial.key
        if earlier := self.trials.get(key):
            self.repeated.add(key)
            if trial.status != earlier.status:
                self.conflicting.add(key)
            critical = trial.critical or earlier.critical
            if _WORST_FIRST.index(earlier.status) <= _WORST_FIRST.index(trial.status):
                trial, place = earlier, self.places[key]
            trial = replace(trial, critical=critical)
        self.trials[key], self.places[key] = trial, place

    def complete(self, plan: Plan) -> None:
        """Add the planned trials that have no record. No record can make its scenario less critical."""
        for planned in plan.trials:
            scenario = plan.scenarios.get(planned.scenario)
            critical = scenario is None or scenario.critical
            trial = self.trials.get(planned.key)
            if trial is None:
                self.trials[planned.key] = TrialRow(
                    planned.scenario,
                    planned.tier,
                    planned.trial,
                    "error",
                    variant=planned.variant,
                    critical=critical,
                    recorded=False,
                    reason=NO_RECORD,
                    cause=(NO_RECORD,),
                )
            elif scenario and critical and not trial.critical:
                self.trials[planned.key] = replace(trial, critical=True)

    def notes(self) -> list[str]:
        if not self.repeated:
            return []
        note = f"Trials recorded more than once count once ({len(self.repeated)})."
        if self.conflicting:
            example = min(key[0] for key in self.conflicting)
            note += (
                f" Where the records disagree ({len(self.conflicting)}, as in {example}), the worst counts."
            )
        return [note]
