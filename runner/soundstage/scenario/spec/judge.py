"""`judge:` and `rubric:`."""

from pydantic import Field

from soundstage.scenario.spec.base import Section


class JudgeSpec(Section):
    """The model that votes on rubrics."""

    model: str = Field(description="PROVIDER/NAME.")


class Criterion(Section):
    """One thing that the judge scores."""

    text: str
