"""The ways to start an agent."""

from functools import cache
from importlib import import_module

from soundstage.agents.agent import Agent
from soundstage.scenario.spec.agent import AgentSpec

# Each file is imported only when its kind is used.
KINDS = {
    "command": "CommandAgent",
    "entry": "EntryAgent",
    "interactive": "InteractiveAgent",
    "url": "UrlAgent",
    "prompt": "PromptAgent",
}


def kind_of(spec: AgentSpec) -> type[Agent]:
    return _load("interactive" if spec.input_prompt else spec.kind)


@cache
def _load(kind: str) -> type[Agent]:
    found: type[Agent] = getattr(import_module(f"soundstage.agents.{kind}"), KINDS[kind])
    return found
