"""`selftest:`."""

from collections.abc import Collection
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from soundstage.scenario.spec.agent import AgentSpec
from soundstage.scenario.spec.base import Section, as_list

SELFTEST = "selftest"
"""The tag, and the folder, that make a scenario part of the self-test."""

Capability = Literal["files", "shell", "extensions", "subagents", "recovery", "report"]
CAPABILITIES: tuple[Capability, ...] = get_args(Capability)

_Capabilities = Annotated[
    list[Capability], BeforeValidator(as_list, json_schema_input_type=Capability | list[Capability])
]


def in_selftest(name: str, tags: Collection[str]) -> bool:
    return SELFTEST in tags or name.startswith(f"{SELFTEST}/")


class SelftestSpec(Section):
    """What `soundstage selftest` asks the agent to prove."""

    capabilities: _Capabilities = Field(list(CAPABILITIES), description="The shipped scenarios to use.")
    agent: AgentSpec | None = Field(None, description="Overrides keys of `agent` in the self-test.")
    replay: bool = Field(False, strict=True, description="Whether `run` and `record` take them too.")
