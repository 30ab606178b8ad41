"""Reduces a model request to the parts that count, the same for every protocol, and names those parts."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Any

from soundstage.core.phrases import truncate_middle
from soundstage.providers.table import provider_at, split_version
from soundstage.recording.diff import JsonPath
from soundstage.recording.explain_miss import dotted
from soundstage.recording.fixture import Matcher
from soundstage.recording.request import stored_body
from soundstage.recording.scrub import Scrubber
from soundstage.system.redaction import REDACTED
from soundstage.wire.canonical import is_system
from soundstage.wire.table import RESULT_PARTS, find_form, split_model
from soundstage.wire.values import Json, as_text, content_text, mapping, mappings

PROMPT_PARTS = ("system", "tools", "settings")
"""What `match: messages` leaves out."""

_TRANSPORT_QUERY = {"key", "beta", "api-version"}
_WHOLE_PARTS = {"system": "the system prompt", "model": "the model"}


def model_matcher(scrubber: Scrubber, ignore: Sequence[str], *, messages_only: bool = False) -> Matcher:
    return Matcher("model", scrubber, ignore, _without_prompt if messages_only else canonical, kind, subject)


def canonical(stored: Json) -> Json:
    """A stored request as a conversation's parts or, for any other endpoint, as its body."""
    provider, (path, model) = provider_at(stored.get("provider", ""), stored["path"]), _split(stored["path"])
    query = mapping(stored.get("query")).items()
    result: Json = {
        "endpoint": f"{stored['method']} {provider}{path}",
        "model": model,
        "query": {name: value for name, value in query if name not in _TRANSPORT_QUERY and value != REDACTED},
    }
    if form := find_form(path, stored.get("json")):
        return result | {"model": model or stored["json"].get("model")} | form.parts(stored["json"])
    return result | {"body": stored_body(stored)}


def without_conversation(stored: Json) -> Json | None:
    """A stored request with no messages after its system prompt. None for any other endpoint."""
    if (form := find_form(_split(stored["path"])[0], body := stored.get("json"))) is None:
        return None
    if not isinstance(messages := mapping(body).get(form.messages), list):
        return stored
    return stored | {"json": stored["json"] | {form.messages: list(takewhile(is_system, messages))}}


@lru_cache(maxsize=64)
def _split(path: str) -> tuple[str, str | None]:
    return split_model(split_version(path.rstrip("/"))[1])


def _without_prompt(stored: Json) -> Json:
    return {name: part for name, part in canonical(stored).items() if name not in PROMPT_PARTS}


def kind(request: Json) -> str:
    return f"a request to `{request['endpoint'].removeprefix('POST ')}`"


def subject(place: JsonPath, request: Json) -> str:
    """Name a part of a request. Messages get no number, so scenarios that share a change match."""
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
        return f"{kind(request)} {truncate_middle(as_text(request.get('body') or ''), 50)}".rstrip()
    last = mapping(request["messages"][-1])
    content = next((last[name] for name in ("content", "parts", "output") if name in last), last)
    return f"after {_message(last)}: {truncate_middle(content_text(content) or as_text(content), 60)}"


def _message(value: Any) -> str:
    message = mapping(value)
    parts = [message, *mappings(message.get("content") or message.get("parts"))]
    if message.get("role") == "tool" or any(map(_is_result, parts)):
        return "a tool result"
    if is_system(message):
        return "a system message"
    return "a user message" if message.get("role") == "user" else "an assistant message"


def _is_result(part: Json) -> bool:
    return bool(RESULT_PARTS & part.keys()) or str(part.get("type")).endswith(("tool_result", "call_output"))


def _tool(tools: Any, below: JsonPath) -> str:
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
