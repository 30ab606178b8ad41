"""What every section of our own formats has in common."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A mapping that refuses unknown keys and does not change once it is read."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
