"""`tools:`."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, StrictInt, model_validator

from soundstage.scenario.route import parse_route
from soundstage.scenario.spec.base import Section


def _route(text: str) -> str:
    parse_route("", text)
    return text


class Case(Section):
    """One way in which a tool answers."""

    when: str | StrictBool | dict[str, Any] | None = Field(
        None, description="An expression, or matchers for the arguments."
    )
    times: int | None = Field(None, gt=0, strict=True, description="Answer only this many calls.")
    set: dict[str, Any] = Field(default_factory=dict, description="State paths, each with its new value.")
    append: dict[str, Any] = Field(
        default_factory=dict, description="Paths of lists, each with an item to add."
    )
    remove: str | list[str] | dict[str, Any] = Field(
        default_factory=list,
        description="Paths to delete, or paths of lists, each with a matcher for the items to drop.",
    )
    returns: Any = Field(None, description="The result.")
    raises: str | None = Field(None, min_length=1, description="A tool error, in place of a result.")
    status: int | None = Field(None, ge=200, le=599, strict=True, description="The route's HTTP status.")
    delay: float = Field(0, ge=0, le=3600, strict=True, description="Seconds to wait before answering.")
    hang: StrictBool = Field(False, description="Never answer.")

    @model_validator(mode="after")
    def _one_ending(self) -> Self:
        endings = [("returns", self.returns is not None), ("raises", self.raises), ("hang", self.hang)]
        given = [f"`{key}`" for key, value in endings if value]
        if len(given) > 1:
            raise ValueError(f"has {' and '.join(given)}, but a call ends in only one way")
        return self


_EMPTY_CASE = vars(Case.model_construct())


class Failure(Section):
    """An outage of a tool."""

    times: int | None = Field(
        default=None, gt=0, strict=True, description="How many calls fail. By default, all."
    )
    error: str = Field(
        default="The service is unavailable.", min_length=1, description="What the agent is told."
    )
    status: int = Field(default=503, ge=200, le=599, strict=True, description="The route's HTTP status.")


class Tool(Case):
    """A simulated tool. With no `cases`, it is its own single case."""

    description: str = ""
    parameters: dict[str, Any] = Field(
        default_factory=dict, description="Names with types, such as `percent: number`."
    )
    json_schema: dict[str, Any] | None = Field(
        None, alias="schema", description="A JSON Schema, in place of `parameters`."
    )
    route: Annotated[str, AfterValidator(_route)] | None = Field(
        None,
        description="Also answer at this method and path or URL, such as `POST https://shop.test/orders/{id}`.",
    )
    fail: StrictBool | StrictInt | Literal["once", "always"] | Failure = Field(
        False, description="Fail `always`, `once` or this many times, and then work."
    )
    cases: list[Case] | None = Field(None, min_length=1, description="The first that matches answers.")

    def __hash__(self) -> int:
        """By identity. Scenarios share their equal tools, so what follows from one can be cached."""
        return id(self)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.json_schema is not None and self.parameters:
            raise ValueError("has both `parameters` and `schema`; keep one")
        if type(self.fail) is int and self.fail < 1:
            raise ValueError("`fail` counts calls, so it must be 1 or more")
        if self.cases is not None:
            for key, default in _EMPTY_CASE.items():
                if key != "delay" and getattr(self, key) != default:
                    raise ValueError(f"has `{key}` beside `cases`; move it into a case")
        return self

    @property
    def all_cases(self) -> list[Case]:
        return self.cases or [self]

    @property
    def failure(self) -> Failure | None:
        if isinstance(self.fail, Failure):
            return self.fail
        if self.fail is False:
            return None
        if self.fail is True or self.fail == "always":
            return Failure()
        return Failure(times=1 if self.fail == "once" else self.fail)
