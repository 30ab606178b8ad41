"""From a script's step to the answer that it stands for."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from soundstage.core.conversation import Answer, ModelRequest, ToolCall, Usage
from soundstage.core.errors import ScenarioError
from soundstage.models.estimate import estimate_usage
from soundstage.scenario.expressions import is_literal
from soundstage.scenario.spec.script import Step
from soundstage.scenario.tool_names import bare_name, without_namespace
from soundstage.wire.values import as_text

_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def step_answer(
    step: Step, request: ModelRequest, *, name: str, swaps: Mapping[str, str], served: Collection[str]
) -> Answer:
    """`name` is unique in the trial, and every id is made from it."""
    offered = [tool.name for tool in request.tools]
    calls = tuple(
        ToolCall(offered_name(tool, offered, served), _filled(arguments, swaps), f"call_{name}_{number}")
        for number, (tool, arguments) in enumerate(step.calls, 1)
    )
    text = "" if step.say is None else as_text(_filled(step.say, swaps))
    usage = Usage(**dict(step.usage)) if step.usage else estimate_usage(request, text, calls)
    return Answer(
        text, calls, finish="tool_calls" if calls else "stop", usage=usage, model=request.model, id=name
    )


def offered_name(name: str, offered: Collection[str], served: Collection[str]) -> str:
    """The name under which the agent offers a tool. One served tool is never taken for another."""
    if name in offered:
        return name
    prefixed = [each for each in offered if bare_name(each, {name, *served}) == name]
    found = [each for each in prefixed if without_namespace(each) == name] or prefixed
    if len(found) > 1:
        choices = " or ".join(f"`{each}`" for each in found)
        raise ScenarioError(f"`{name}` could be {choices}. Write the whole name.")
    return found[0] if found else name


def _filled(value: Any, swaps: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return _PLACEHOLDER.sub(lambda found: swaps.get(found[1], found[0]), value)
    if isinstance(value, list):
        return [_filled(item, swaps) for item in value]
    if isinstance(value, dict):
        if is_literal(value):
            return value["literal"]
        return {key: _filled(item, swaps) for key, item in value.items()}
    return value
