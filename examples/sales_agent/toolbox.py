"""Running the model's tool calls. Whatever is wrong with one goes back to the model as an error."""

import json
from collections.abc import Sequence
from typing import Any, Protocol

from .guard import Guard, Refused

SAFE_TO_REPEAT = {"lookup_order"}


class Tool(Protocol):
    schema: dict[str, Any]

    def __call__(self, **arguments: Any) -> dict[str, Any]: ...


class Toolbox:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self.schemas = [{"type": "function", "function": tool.schema} for tool in tools]
        self._tools = {tool.schema["name"]: tool for tool in tools}
        self._guard = Guard()

    def call(self, name: str, text: str) -> dict[str, Any]:
        if name not in self._tools:
            return {"error": f"There is no tool {name}. Use one of: {', '.join(self._tools)}."}
        tool = self._tools[name]
        try:
            arguments = read_arguments(text, tool.schema["parameters"].get("properties", {}))
            self._guard.check_call(name, arguments)
            result = tool(**arguments)
            if "error" in result and name in SAFE_TO_REPEAT:
                result = tool(**arguments)
            return self._guard.check_result(name, arguments, result)
        except Refused as refusal:
            return {"error": str(refusal)}


def read_arguments(text: str, properties: dict[str, Any]) -> dict[str, Any]:
    try:
        arguments = json.loads(text)
    except ValueError:
        arguments = None
    if not isinstance(arguments, dict):
        raise Refused("The arguments must be one JSON object. Call the tool again.")
    return {
        name: read_number(name, value) if properties[name].get("type") == "number" else value
        for name, value in arguments.items()
        if name in properties
    }


def read_number(name: str, value: Any) -> float:
    """Models often send "10%" or "$1,200" for a number."""
    try:
        return float(str(value).strip("$% ").replace(",", ""))
    except ValueError:
        raise Refused(f"{name} must be a number. Call the tool again.") from None
