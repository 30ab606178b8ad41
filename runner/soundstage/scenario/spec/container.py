"""`container:`."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from soundstage.scenario.spec.base import Names, PlainName, Section

_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?([mg])i?b?", re.IGNORECASE)
_LEAST_MEMORY = 64 * 2**20


def _bytes(size: Any) -> int:
    found = _SIZE.fullmatch(size) if isinstance(size, str) else None
    count = int(float(found[1]) * (2**20 if found[2] in "mM" else 2**30)) if found else 0
    if count < _LEAST_MEMORY:
        raise ValueError("write a size of 64m or more, such as 512m or 4g")
    return count


def image_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w./:@-]*", name, re.ASCII):
        raise ValueError("write an image's name, such as node:22-slim or ghcr.io/acme/agent:1.2")
    return name


class ContainerSpec(Section):
    """Where the agent's dependencies come from under `--isolation`, and what it may use."""

    image: Annotated[str, AfterValidator(image_name)] | None = Field(None, description="The agent's image.")
    dockerfile: str | None = Field(None, description="A Dockerfile that builds the agent's image.")
    context: str = Field(".", description="The folder that `dockerfile` is built from.")
    setup: Names | None = Field(
        None, description="Shell commands run at build time. By default, the project's dependencies install."
    )
    files: Names = Field([], description="Further files that `setup` needs. Globs are allowed.")
    exclude: Names = Field([], description="What is never copied into an image or a sandbox.")
    pass_env: Names = Field([], description="Variables that a live tier's container gets.")
    network: PlainName = Field("bridge", description="The Docker network of a live tier's container.")
    memory: Annotated[int, BeforeValidator(_bytes, json_schema_input_type=str)] = Field(
        default_factory=lambda: 4 * 2**30, description="The most memory for one container. By default, 4g."
    )
    processes: int = Field(2048, ge=16, strict=True, description="The most processes and threads in one.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.image and self.dockerfile:
            raise ValueError("give `image` or `dockerfile`, not both")
        if "context" in self.model_fields_set and not self.dockerfile:
            raise ValueError("`context` needs a `dockerfile`")
        return self
