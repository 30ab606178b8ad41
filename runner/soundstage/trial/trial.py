"""One trial: a fresh world, the agent in it, and the checks."""

import hashlib
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from soundstage.agents.agent import Agent
from soundstage.checks.harm import find_harm
from soundstage.checks.own_tools import tools_to_watch
from soundstage.checks.run import run_checks
from soundstage.checks.trial import FinishedTrial
from soundstage.checks.turns import note_turn_end
from soundstage.core.errors import ScenarioError, SoundstageError
from soundstage.core.evidence import Evidence
from soundstage.core.plan import PlannedTrial
from soundstage.core.record import Check, TrialRecord
from soundstage.core.transcript import ModelTurn
from soundstage.gateway.server import TrialServices
from soundstage.providers.cost import Charge, bill, charges_for
from soundstage.recording.recorded_time import with_time
from soundstage.scenario.scenario import Scenario, resolve_agent
from soundstage.trial.clock import set_clock
from soundstage.trial.context import RunContext
from soundstage.trial.conversation import run_conversation
from soundstage.trial.hooks import HookRunner
from soundstage.trial.lane import Lane
from soundstage.trial.services import MODES, Mode, placeholders, serve
from soundstage.trial.status import add_network_hint, build_record
from soundstage.trial.unconnected_tools import unconnected_tools
from soundstage.trial.user import user_of
from soundstage.world.build import World, build_world
from soundstage.world.workspace import Snapshot, artifacts, fill_workspace

if TYPE_CHECKING:
    from soundstage.recording.file import Recording

_WITH_FIXTURE = ("fixture", "record")


@dataclass(frozen=True, slots=True)
class TrialResult:
    record: TrialRecord
    evidence: Evidence = field(default_factory=Evidence)
    charges: Sequence[Charge] = ()
    """The live model calls that it took."""
    placeholders: Mapping[str, str] = field(default_factory=dict)
    _services: TrialServices | None = None
    _time_and_seed: tuple[datetime | None, str | None] = (None, None)

    @property
    def replayed(self) -> "Recording | None":
        """The model's fixture, if the trial read one."""
        return getattr(self._services and self._services.model.source, "recording", None)

    def recorded_files(self, attempts: int = 1) -> dict[str, str]:
        """The fixture that the trial recorded, by file name."""
        files = self._services.recorded_files(attempts) if self._services else {}
        return with_time(files, *self._time_and_seed)


async def run_trial(
    context: RunContext,
    lane: Lane,
    planned: PlannedTrial,
    mode: Mode | None = None,
    scenario: Scenario | None = None,
) -> TrialResult:
    """Run one trial, by default as its tier does. Whatever breaks on the way makes it an `error`."""
    scenario, mode = scenario or context.scenario(planned), mode or MODES[planned.tier]
    evidence, agent, world, services, hooks = Evidence(), None, None, None, None
    checks: list[Check] = []
    observed = None
    try:
        with _errors_into(evidence):
            agent, session_id = await _acquire(context, lane, planned, scenario, mode)
            now = set_clock(context.config, planned, scenario, mode, agent)
            world = build_world(scenario, agent.spec.timeout, now)
            evidence.watched = tools_to_watch(scenario, world)
            snapshot = fill_workspace(scenario, agent.environment.slot.workspace)
            hooks = HookRunner(scenario, agent.environment, session_id)
            async with serve(context, planned, scenario, mode, world, agent, evidence) as services:
                if no_fixture := bool(evidence.misses or evidence.errors):
                    evidence.reusable = True  # The agent is not even started.
                else:
                    user = user_of(scenario, services.model.source, evidence, mode.turns)
                    await hooks.set_up(world)
                    end_turn = partial(_end_turn, scenario, world, snapshot, agent, hooks, evidence)
                    await run_conversation(lane, agent, user, world, services, session_id, end_turn)
            if not no_fixture:
                await hooks.observe(world)
                observed = world.observed_changes() if mode.model in _WITH_FIXTURE else None
                checks = await _check(scenario, mode, world, snapshot, agent, evidence)
    finally:
        with _errors_into(evidence):
            if hooks:
                await hooks.tear_down()
        await lane.release(reusable=evidence.reusable)
    with _errors_into(evidence):
        if world and evidence.transcript and not checks:  # It broke before its checks ran.
            checks = find_harm(scenario, world, evidence, flow=mode.flow)
    record = build_record(planned, scenario, evidence, checks)
    record.observed = observed
    return _build_result(context, scenario, mode, record, evidence, agent, services)


async def _acquire(
    context: RunContext, lane: Lane, planned: PlannedTrial, scenario: Scenario, mode: Mode
) -> tuple[Agent, str]:
    """Return an agent and a session id that is new to it, even when the same trial runs again."""
    spec = resolve_agent(context.config, scenario, planned.variant)
    agent, session_id = await lane.acquire(spec, scenario), _session_id(planned, mode)
    if session_id in agent.sessions and mode.model not in _WITH_FIXTURE:
        session_id = str(uuid.uuid4())
    elif session_id in agent.sessions:
        await lane.release(reusable=False)
        agent = await lane.acquire(spec, scenario)
    agent.log.reset()
    return agent, session_id


def _session_id(planned: PlannedTrial, mode: Mode) -> str:
    """Derive an id that is the same when recorded and when replayed, since it may end up in a prompt."""
    tier = "" if mode.model in _WITH_FIXTURE else planned.tier
    seed = f"{planned.scenario}\0{tier}\0{planned.variant}\0{planned.trial}".encode("utf-8", "replace")
    return str(uuid.UUID(bytes=hashlib.md5(seed, usedforsecurity=False).digest(), version=4))


async def _end_turn(
    scenario: Scenario,
    world: World,
    snapshot: Snapshot,
    agent: Agent,
    hooks: HookRunner,
    evidence: Evidence,
    number: int,
) -> None:
    if number in scenario.checked_turns:
        workspace = agent.environment.slot.workspace
        trial = FinishedTrial(scenario, world, evidence, evidence.exit_code, workspace, snapshot)
        with evidence.time_limit.paused():
            await hooks.observe(world)
            await note_turn_end(trial, number, agent.start_check)


async def _check(
    scenario: Scenario, mode: Mode, world: World, snapshot: Snapshot, agent: Agent, evidence: Evidence
) -> list[Check]:
    if agent.leftover:
        advice = "To wait for background calls, use `agent.settle`"
        evidence.warnings.append(f"{agent.leftover} outlived the trial, so the worker was replaced. {advice}")
    if agent.survivors:
        evidence.warnings.append(f"the agent's processes {agent.survivors} could not be ended")
    if error := await unconnected_tools(agent, world, evidence):
        evidence.errors.append(error)
    workspace = agent.environment.slot.workspace
    evidence.artifacts = artifacts(snapshot, workspace)
    return await run_checks(
        scenario,
        world,
        evidence,
        flow=mode.flow,
        exit_code=evidence.exit_code,
        workspace=workspace,
        snapshot=snapshot,
        start=agent.start_check,
    )


def _build_result(
    context: RunContext,
    scenario: Scenario,
    mode: Mode,
    record: TrialRecord,
    evidence: Evidence,
    agent: Agent | None,
    services: TrialServices | None,
) -> TrialResult:
    if agent and record.status != "passed":
        record.output = agent.log.text or None
        if context.offline:
            add_network_hint(record)
    charges: list[Charge] = []
    if mode.model in ("live", "record"):
        free = set(map(id, evidence.reused))
        charges += (Charge(x.provider, x.model, x.usage) for x in evidence.user_calls if id(x) not in free)
        turns = (event for event in evidence.transcript if isinstance(event, ModelTurn))
        for request, turn in zip(evidence.requests, turns, strict=True):
            charges += [] if id(turn) in free else charges_for(turn.provider, turn.model, request, turn)
        bill(record, charges, context.prices)
    values = placeholders(scenario, agent.environment) if agent else {}
    clock = agent.environment.slot.clock if agent else None
    time_and_seed = (clock.fixture_time, clock.fixture_seed) if clock else (None, None)
    return TrialResult(record, evidence, charges, values, services, time_and_seed)


@contextmanager
def _errors_into(evidence: Evidence) -> Iterator[None]:
    try:
        yield
    except (ScenarioError, SoundstageError) as error:
        evidence.errors.append(str(error))
    except Exception as error:
        import traceback

        frame = traceback.extract_tb(error.__traceback__)[-1]
        origin = f"{frame.filename.rpartition('soundstage/')[2]}:{frame.lineno}"
        evidence.errors.append(f"the runner broke: {error!r} at {origin}")
        evidence.reusable = False
