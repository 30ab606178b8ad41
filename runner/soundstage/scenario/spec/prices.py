"""`prices:`."""

from pydantic import Field

from soundstage.scenario.spec.base import Section


class Price(Section):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(None, ge=0, description="Cached input. By default, the input price.")
