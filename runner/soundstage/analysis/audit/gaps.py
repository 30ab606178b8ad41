"""What an audit cannot see, and the checks that are left for it to judge."""

from collections.abc import Iterator

from soundstage.analysis.audit.rehearsal import Take, named_tools
from soundstage.analysis.phrases import listed
from soundstage.scenario.scenario import Scenario
from soundstage.scenario.spec.expect import Expect


def outside_world(scenario: Scenario) -> str | None:
    """Why not even an agent that does nothing can be judged."""
    if scenario.hooks.observe:
        return "its state comes from `hooks.observe`, which needs the real agent"
    if scenario.hooks.setup:
        return "`hooks.setup` prepares its trials, which needs the real agent's surroundings"
    return None


def checks_only_the_path(scenario: Scenario) -> bool:
    """Whether it has no outcome to check, and never runs where `flow` and a rubric do not count."""
    has_outcome = scenario.spec.expect.declared or hasattr(scenario.world_class, "evaluate_success")
    return not has_outcome and "benchmark" not in scenario.tiers


def without_workspace(expect: Expect) -> Expect:
    """A bad agent is taken to leave the same files as the good one, so it passes these checks as well."""
    return expect.model_copy(update={"files": None, "commands": None})


def unseen(scenario: Scenario, good: Take) -> Iterator[str]:
    expect = scenario.spec.expect
    if keys := [f"`expect.{key}`" for key in ("files", "commands") if getattr(expect, key)]:
        yield f"only a real agent writes files, so no wrong one was tried against {' and '.join(keys)}"
    used = {act.name for act in good.conduct.acts} | named_tools(expect)
    if others := sorted(used - good.evidence.served):
        whose = "the agent's own or a real server's" if scenario.spec.mcp else "the agent's own"
        yield f"what {listed(others)} would change cannot be seen: such tools are {whose}"
    elif scenario.spec.mcp or scenario.spec.services:
        servers = listed([*scenario.spec.mcp, *scenario.spec.services])
        yield f"what an agent could change on real servers ({servers}) cannot be seen"
