"""`limits:`."""

from pydantic import Field

from soundstage.scenario.spec.base import Section


class Limits(Section):
    """What one trial may use. A trial that goes past a limit is stopped and fails."""

    model_calls: int = Field(500, ge=0, strict=True)
    tool_calls: int = Field(2000, ge=0, strict=True)
    tokens: int | None = Field(None, gt=0, strict=True)
    cost: float | None = Field(None, gt=0, strict=True, description="US dollars.")
