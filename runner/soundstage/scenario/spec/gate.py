"""`gate:`."""

from pydantic import Field

from soundstage.scenario.spec.base import Section


class GateSpec(Section):
    """The thresholds of the verdict. They are copied into `run.json`."""

    min_pass_rate: float | None = Field(None, ge=0, le=1, description="For each critical scenario.")
    max_error_rate: float = Field(0.1, ge=0, lt=1, description="The share of live trials that may be errors.")
    false_alarm_rate: float = Field(0.05, gt=0, lt=1, description="Shared by all the regression tests.")
    margin: float = Field(0.05, gt=0, lt=1, description="The drop that still counts as no worse.")
    block_weakened: bool = Field(False, description="Block removed, edited and demoted scenarios.")
    block_untested: bool = Field(False, description="Block requirements that no trial covers.")
