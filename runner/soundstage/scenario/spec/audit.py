"""`audit:`."""

from typing import Annotated

from pydantic import Field

from soundstage.scenario.spec.base import Section


class AuditSpec(Section):
    """What `soundstage audit` may find in this scenario without failing."""

    guard_only: bool = Field(False, strict=True, description="An agent that does nothing is meant to pass.")
    accept: dict[str, Annotated[str, Field(min_length=1)]] = Field(
        {}, description="The id of each accepted hole, with the reason."
    )
