"""A simulated `user:`."""

from pydantic import Field

from soundstage.scenario.spec.base import Section


class SimulatedUser(Section):
    """A user played by a model."""

    persona: str = Field("", description="Who the user is and how they write.")
    goal: str = Field(description="What the user wants from the conversation.")
    max_turns: int = Field(10, gt=0, strict=True, description="The most messages that the user sends.")
    model: str | None = Field(None, description="PROVIDER/NAME. By default, the config's `user_model`.")
