"""A finished trial as its checks see it, or one turn of it for that turn's checks."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from soundstage.checks.calls import Calls, turn_numbers
from soundstage.checks.matching import matches
from soundstage.checks.mistakes import Known, mistakes_in
from soundstage.checks.patterns import Mistake
from soundstage.checks.wording import describe, show
from soundstage.core.errors import ScenarioError
from soundstage.core.evidence import Evidence
from soundstage.core.phrases import clip
from soundstage.core.record import Check, CheckKind
from soundstage.core.transcript import AgentReply, ModelTurn, ToolUse
from soundstage.scenario.paths import overlap, split_path
from soundstage.scenario.places import Key
from soundstage.scenario.scenario import Scenario
from soundstage.world.build import World
from soundstage.world.workspace import Snapshot

_TO_WIDEN = "If that should fail, widen it, as with `matches: '(?i)…'`."


@dataclass(frozen=True, slots=True)
class Failure:
    expected: str
    actual: str
    cause: int | None = None
    message: str | None = None
    harm: bool = False


def compare(expected: Any, actual: Any, cause: int | None = None, *, near: bool = False) -> Failure | None:
    return None if matches(expected, actual, near=near) else Failure(describe(expected), show(actual), cause)


@dataclass
class FinishedTrial:
    scenario: Scenario
    world: World
    evidence: Evidence
    exit_code: int | None
    workspace: Path
    snapshot: Snapshot
    near: bool = False
    """Whether a near miss counts as what a check rules out, on the second look that finds warnings."""

    @cached_property
    def mistakes(self) -> dict[tuple[str | int, ...], Mistake]:
        known = Known(  # Each waits until it is needed, as most checks read no call.
            arguments=lambda name: self.calls.shape(name),  # noqa: PLW0108
            states=lambda: [{"const": each} for each in (self.world.start, self.state)],
            tools=lambda: self.calls.names,
            all_tools=True,
            results=lambda name: self.calls.result_shape(name),  # noqa: PLW0108
        )
        return mistakes_in(self.scenario, known)

    @cached_property
    def state(self) -> Any:
        end = self.evidence.turn_ends.get(self.scenario.turn or 0)
        return end.state if end else self.world.snapshot()

    @cached_property
    def calls(self) -> Calls:
        # An agent that never reached the model had no chance to offer its tools, and fails for that.
        tools_known = bool(self.model_turns or self.scenario.turn) or self.expects_no_model_call
        return Calls(self.evidence, self.world.tools, tools_known=tools_known, turn=self.scenario.turn)

    @property
    def expects_no_model_call(self) -> bool:
        return self.scenario.spec.flow.model_calls in (0, {"equals": 0})

    @cached_property
    def replies(self) -> dict[int, str]:
        return {position: reply.text for position, reply in self._events(AgentReply).items()}

    @property
    def reply(self) -> str:
        return next(reversed(self.replies.values()), "")

    @cached_property
    def model_turns(self) -> dict[int, ModelTurn]:
        return self._events(ModelTurn)

    @cached_property
    def uses(self) -> dict[int, ToolUse]:
        return self._events(ToolUse)

    def last_change(self, *paths: Sequence[str]) -> int | None:
        """The position of the last call that changed any of these state paths."""
        for position, use in reversed(self.uses.items()):
            changed = [split_path(change.path) if change.path else () for change in use.changes]
            if any(overlap(path, each) for path in paths for each in changed):
                return position
        return None

    def check(
        self,
        key: Key,
        kind: CheckKind,
        decide: Callable[..., Failure | None],
        *arguments: Any,
        label: str = "",
        rules_out: bool = False,
    ) -> Check:
        """The check at `key`, decided by `decide(trial, *arguments)`. `label` replaces its index.

        One that `rules_out` something, and passes, gets a warning if it only just missed.
        """
        try:
            check = self.verdict(key, kind, decide(self, *arguments))
        except ScenarioError as error:
            check = self.undecided(key, kind, str(error))
        if check.passed and rules_out and tuple(key) not in self.mistakes:
            self._warn_of_near_miss(key, decide, arguments)
        return replace(check, name=self.scenario.key_name((*key[:-1], label))) if label else check

    def verdict(self, key: Key, kind: CheckKind, failure: Failure | None) -> Check:
        mistake = self.mistakes.get(tuple(key))
        if failure is None:
            if mistake and mistake.certain:
                return self.undecided(key, kind, mistake.message)
            if mistake:
                self._warn(key, mistake.message)
            return Check(self.scenario.key_name(key), kind, True)
        file, line = self.scenario.locate(key)
        details = (failure.expected, failure.actual, failure.message, failure.cause)
        harm = failure.harm and self._before_any_miss(failure.cause)
        return Check(self.scenario.key_name(key), kind, False, *details, file, line, harm=harm)

    def undecided(self, key: Key, kind: CheckKind, reason: str) -> Check:
        file, line = self.scenario.locate(key)
        return Check(
            self.scenario.key_name(key), kind, False, message=reason, file=file, line=line, undecided=True
        )

    def _warn_of_near_miss(self, key: Key, decide: Callable[..., Failure | None], arguments: Any) -> None:
        lenient = copy.copy(self)
        lenient.near = True
        with suppress(ScenarioError):
            if failure := decide(lenient, *arguments):
                seen = f"expected {clip(failure.expected, 90)}, got {clip(failure.actual, 90)}"
                self._warn(key, f"passed, but only just: {seen}. {failure.message or _TO_WIDEN}")

    def _warn(self, key: Key, message: str) -> None:
        file, line = self.scenario.locate(key)
        self.evidence.add_warning(f"{file}:{line}: {self.scenario.key_name(key)}: {message}")

    def _before_any_miss(self, position: int | None) -> bool:
        """After a miss the agent is answering our refusal, so what it does then is not held against it."""
        evidence = self.evidence
        return not evidence.misses or (position is not None and position < evidence.events_before_miss)

    def _events(self, kind: type) -> dict[int, Any]:
        transcript, turn = self.evidence.transcript, self.scenario.turn
        events = {position: event for position, event in enumerate(transcript) if isinstance(event, kind)}
        if turn is None:
            return events
        numbers = turn_numbers(transcript)
        return {position: event for position, event in events.items() if numbers[position] == turn}
