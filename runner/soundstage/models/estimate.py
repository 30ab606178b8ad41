"""Token counts for when no provider gives them."""

from collections.abc import Iterable

from soundstage.core.conversation import ModelRequest, ToolCall, Usage

_CHARACTERS_PER_TOKEN = 4


def estimate_tokens(characters: int) -> int:
    return -(-characters // _CHARACTERS_PER_TOKEN)


def estimate_usage(request: ModelRequest, text: str, calls: Iterable[ToolCall]) -> Usage:
    asked = len(request.system) + sum(_length(message.text, message.calls) for message in request.messages)
    return Usage(max(estimate_tokens(asked), 1), estimate_tokens(_length(text, calls)))


def _length(text: str, calls: Iterable[ToolCall]) -> int:
    return len(text) + sum(len(call.name) + len(str(call.arguments)) for call in calls)
