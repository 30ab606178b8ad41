"""The ways to start an agent."""

from soundstage.agents.agent import Agent
from soundstage.agents.command import CommandAgent
from soundstage.agents.entry import EntryAgent
from soundstage.agents.prompt import PromptAgent
from soundstage.agents.url import UrlAgent

KINDS: dict[str | None, type[Agent]] = {
    "command": CommandAgent,
    "entry": EntryAgent,
    "url": UrlAgent,
    "prompt": PromptAgent,
}
