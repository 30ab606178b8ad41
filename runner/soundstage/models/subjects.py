"""What a reader calls the parts of a canonical request."""

from typing import Any

from soundstage.models.canonical import is_system
from soundstage.recording.difference import Place
from soundstage.recording.explain import brief, dotted
from soundstage.wire.values import Json, as_text, content_text, mapping, mappings

_WHOLE_PARTS = {"system": "the system prompt", "model": "the model"}


def kind(request: Json) -> str:
    return f"a request to `{request['endpoint'].removeprefix('POST ')}`"


def subject(place: Place, request: Json) -> str:
    """No message is named by its number, which would set apart scenarios that share a change."""
    part, below = str(place[0]), place[1:]
    if part in _WHOLE_PARTS:
        return _WHOLE_PARTS[part]
    if part in ("messages", "tools") and not below:
        return f"the {part}"
    if part == "messages":
        return _message(request[part][below[0]])
    if part == "tools":
        return _tool(request[part], below)
    if part in ("body", "query"):
        return f"{dotted(below)} in the {part}" if below else f"the {part}"
    return f"the setting {dotted(below if part == 'settings' else place)}"


def summary(request: Json) -> str:
    """One line that tells a request from the others in its fixture."""
    if not request.get("messages"):
        return f"{kind(request)} {brief(as_text(request.get('body') or ''), 50)}".rstrip()
    last = mapping(request["messages"][-1])
    content = next((last[name] for name in ("content", "parts", "output") if name in last), last)
    return f"after {_message(last)}: {brief(content_text(content) or as_text(content), 60)}"


def _message(value: Any) -> str:
    message = mapping(value)
    parts = [message, *mappings(message.get("content") or message.get("parts"))]
    if message.get("role") == "tool" or any(map(_is_result, parts)):
        return "a tool result"
    if is_system(message):
        return "a system message"
    return "a user message" if message.get("role") == "user" else "an assistant message"


def _is_result(part: Json) -> bool:
    return "functionResponse" in part or str(part.get("type")).endswith(("tool_result", "call_output"))


def _tool(tools: Any, below: Place) -> str:
    """The place below the last named thing on the way to it, such as a function in a Gemini tool."""
    name, rest, value = None, below, tools
    for depth, step in enumerate(below[:3], 1):
        try:
            value = value[step]
        except (LookupError, TypeError):
            break
        if name is None and isinstance(mapping(value).get("name"), str):
            name, rest = value["name"], below[depth:]
    name = name or mapping(mapping(value).get("function")).get("name")
    if name is None:
        return f"{dotted(below)} of the tools"
    return f"{dotted(rest)} of the tool `{name}`" if rest and rest != below else f"the tool `{name}`"
