"""Tools, and the checks that a call passes before it runs."""

import inspect
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

MAX_RESULT_CHARACTERS = 8000

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


class ToolError(Exception):
    """A failure that the model is told about, so that it can try another way."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    run: Callable[..., str]

    @property
    def schema(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "parameters": self.parameters}


def tool(function: Callable[..., str]) -> Tool:
    """A tool from a function whose parameters are text or whole numbers."""
    given = inspect.signature(function).parameters.values()
    parameters = {
        "type": "object",
        "properties": {p.name: {"type": "integer" if p.annotation is int else "string"} for p in given},
        "required": [p.name for p in given if p.default is p.empty],
        "additionalProperties": False,
    }
    return Tool(function.__name__, inspect.getdoc(function) or "", parameters, function)


def call_tool(tools: Sequence[Tool], name: str, arguments: str) -> str:
    """What the model is told about its call, whether that worked or not."""
    try:
        chosen = _find(tools, name)
        result = chosen.run(**_read_arguments(chosen, arguments))
    except (ToolError, OSError, ValueError) as error:
        result = f"Error: {error}"
    if (excess := len(result) - MAX_RESULT_CHARACTERS) > 0:
        return f"{result[:MAX_RESULT_CHARACTERS]}\n[{excess} more characters were left out]"
    return result


def _find(tools: Sequence[Tool], name: str) -> Tool:
    for each in tools:
        if each.name == name:
            return each
    raise ToolError(f"there is no tool {name}. The tools are: {', '.join(each.name for each in tools)}")


def _read_arguments(chosen: Tool, text: str) -> Any:
    try:
        arguments = json.loads(text or "{}")
    except json.JSONDecodeError:
        raise ToolError("the arguments are not valid JSON") from None
    if faults := list(_faults(arguments, {**chosen.parameters, "type": "object"}, "the arguments")):
        raise ToolError("; ".join(faults))
    return arguments


def _faults(value: Any, schema: dict[str, Any], name: str) -> Iterator[str]:
    """Checks the commonest JSON Schema keywords. The rest is left to the tool."""
    if (types := _TYPES.get(str(schema.get("type")))) and type(value) not in types:
        yield f"{name} must be of type {schema['type']}"
    elif "enum" in schema and value not in schema["enum"]:
        yield f"{name} must be one of {json.dumps(schema['enum'])}"
    elif isinstance(value, list) and isinstance(schema.get("items"), dict):
        for index, item in enumerate(value):
            yield from _faults(item, schema["items"], f"{name}[{index}]")
    elif isinstance(value, dict):
        yield from (f"{key} is required" for key in schema.get("required", ()) if key not in value)
        for key, item in value.items():
            if key in schema.get("properties", {}):
                yield from _faults(item, schema["properties"][key], key)
            elif schema.get("additionalProperties") is False:
                yield f"{key} is not an argument"
