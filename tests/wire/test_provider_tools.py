"""Answers in which the provider ran a tool of its own, or drew an image. Neither is a call for the agent."""

import asyncio
import json

import pytest

from soundstage.core.http import Response
from soundstage.wire.reader import read_response
from soundstage.wire.table import PROTOCOLS


def gemini(part, **fields):
    usage = {"promptTokenCount": 4, "toolUsePromptTokenCount": 6, "candidatesTokenCount": 5}
    return {"candidates": [{"content": {"parts": [part]}, **fields}], "usageMetadata": usage}


def block(index, **fields):
    return {"type": "content_block_start", "index": index, "content_block": fields}


def chat(**delta):
    return {"choices": [{"index": 0, "delta": delta}]}


def item(index, **fields):
    return {"type": "response.output_item.done", "output_index": index, "item": fields}


USAGE = {"input_tokens": 10, "output_tokens": 5}
STREAMS = {
    # Gemini says STOP before it runs the code, and then goes on.
    "gemini": [
        gemini({"text": "It is "}),
        gemini({"executableCode": {"code": "print(2 + 2)"}}, finishReason="STOP"),
        gemini({"codeExecutionResult": {"output": "4"}}),
        gemini({"inlineData": {"mimeType": "image/png", "data": "AAAA"}}),
        gemini({"text": "4."}, finishReason="STOP"),
    ],
    "anthropic": [
        block(0, type="text", text="It is "),
        block(1, type="server_tool_use", id="srvtoolu_1", name="advisor", input={}),
        block(2, type="advisor_tool_result", content={"type": "advisor_result", "text": "Say 4."}),
        block(3, type="text", text="4."),
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": USAGE},
    ],
    "chat": [
        chat(content="", reasoning=None, reasoning_details=[{"type": "reasoning.encrypted", "data": "AAAA"}]),
        chat(content="It is 4.", images=[{"type": "image_url", "image_url": {"url": "data:,"}}]),
        {"choices": [{"finish_reason": "stop"}], "usage": {"prompt_tokens": 10, "completion_tokens": 5}},
    ],
    "responses": [
        item(0, type="web_search_call", id="ws_1", status="completed"),
        item(1, type="mcp_call", name="sum", arguments="{}", output="4"),
        item(2, type="message", content=[{"type": "output_text", "text": "It is 4."}]),
        {"type": "response.completed", "response": {"status": "completed", "usage": USAGE}},
    ],
}


@pytest.mark.parametrize("name", STREAMS)
def test_only_the_models_own_words_are_read(name):
    body = "".join(f": still working\n\ndata: {json.dumps(event)}\n\n" for event in STREAMS[name])
    response = Response(200, {"content-type": "text/event-stream"}, body.encode())

    answer = asyncio.run(read_response(PROTOCOLS[name], response))

    assert (answer.text, answer.calls, answer.finish, answer.error) == ("It is 4.", (), "stop", None)
    assert (answer.usage.input_tokens, answer.usage.output_tokens) == (10, 5)
