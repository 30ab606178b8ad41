"""The ways to start an agent."""

from soundstage.agents.agent import Agent
from soundstage.agents.command import CommandAgent
from soundstage.agents.entry import EntryAgent
from soundstage.agents.interactive import InteractiveAgent
from soundstage.agents.prompt import PromptAgent
from soundstage.agents.url import UrlAgent
from soundstage.scenario.spec.agent import AgentSpec

KINDS: dict[str | None, type[Agent]] = {
    "command": CommandAgent,
    "entry": EntryAgent,
    "url": UrlAgent,
    "prompt": PromptAgent,
}


def kind_of(spec: AgentSpec) -> type[Agent]:
    return InteractiveAgent if spec.input_prompt else KINDS[spec.kind]
