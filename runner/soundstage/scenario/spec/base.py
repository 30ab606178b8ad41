"""What every section of our own formats has in common."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

FORMAT = 1
"""The newest format of config and scenario files. A file with no `format:` is in format 1."""


class Section(BaseModel):
    """A mapping that refuses unknown keys and does not change once it is read."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def as_list(value: Any) -> Any:
    """Lets a single piece of text stand for a list of one."""
    return [value] if isinstance(value, str) else value


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", name):
        raise ValueError("the name must be letters, digits, `_`, `.` and `-`")
    return name


Names = Annotated[list[str], BeforeValidator(as_list, json_schema_input_type=str | list[str])]

PlainName = Annotated[str, AfterValidator(_plain_name)]
"""A name that goes into URLs and file names as it is."""
