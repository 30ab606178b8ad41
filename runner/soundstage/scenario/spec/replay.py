"""`replay:`, `providers:` and `services:`."""

from typing import Literal

from pydantic import Field

from soundstage.scenario.spec.base import Section


class ReplayRules(Section):
    """How a request finds its recorded answer."""

    ignore: list[str] = Field([], description="Regexes for volatile text that does not count.")
    match: Literal["request", "messages"] = "request"


class ProviderSpec(Section):
    """A further upstream, with its variables."""


class ServiceSpec(Section):
    """A plain HTTP service that the agent reaches by a base URL."""

    url: str
    env: str | None = Field(None, description="The variable that gives the agent the service's address.")
