import json

import pytest

from soundstage.wire.chat import Chat
from soundstage.wire.table import PROTOCOLS
from tests.recording.support import asking, call
from tests.support.upstream import Raw, chat

TOOL = {
    "type": "function",
    "function": {
        "name": "refund",
        "parameters": {"type": "object", "properties": {"sum": {"type": "number"}}},
    },
}
LONG = (
    "Answer in plain words and never promise a date. " * 200 + "Be {} to each customer. " + "Sign off. " * 99
)


def with_call(arguments, **message):
    made = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": arguments}}
    body = asking("hi")
    body["messages"] += [
        {"role": "assistant", "tool_calls": [made], **message},
        {"role": "tool", "tool_call_id": "c1", "content": "done"},
    ]
    return body


def test_key_order_spacing_and_headers_do_not_count_but_message_order_does(studio):
    body = {"model": "m", "messages": [{"role": "user", "content": text} for text in ("one", "two")]}
    studio.record(body)
    shuffled = json.dumps(body, sort_keys=True, indent=3).encode()
    assert studio.hits(call(shuffled, "/chat/completions", headers={"user-agent": "new/2"}))
    miss = studio.miss({**body, "messages": body["messages"][::-1]})
    assert miss.reason == "the order of the messages changed"


@pytest.mark.parametrize(
    "extra",
    [
        {"n": 1, "stream": False, "temperature": None, "tool_choice": "auto"},
        {"tools": [{**TOOL, "function": {**TOOL["function"], "strict": False}}]},
        {"user": "u-123", "metadata": {"run": "7"}, "prompt_cache_key": "abc"},
        {"max_tokens": 100.0},
    ],
)
def test_explicit_defaults_and_bookkeeping_do_not_count(studio, extra):
    body = asking("hi", tools=[TOOL], max_tokens=100)
    studio.record(body)
    assert studio.hits(body | extra)


def test_an_items_id_counts_only_in_a_reference(studio):
    def responses(own, referred):
        items = [{"id": own, "role": "user", "content": "hi"}, {"type": "item_reference", "id": referred}]
        return call({"model": "m", "input": items}, "/responses")

    studio.record(responses("msg_1", "msg_a"))
    assert studio.hits(responses("msg_2", "msg_a"))
    assert not studio.hits(responses("msg_1", "msg_b"))


def test_tool_arguments_are_compared_as_json_with_their_own_nulls_and_booleans(studio):
    studio.record(with_call('{"a":1,"b":null,"strict":false}', content=None))
    assert studio.hits(with_call('{ "strict": false, "b": null, "a": 1.0 }', content="", refusal=None))
    for other in ('{"a":true,"b":null,"strict":false}', '{"a":1,"strict":false}', '{"a":1,"b":null}'):
        assert studio.miss(with_call(other)).reason.startswith("an assistant message")


@pytest.mark.parametrize(
    ("change", "reason", "difference"),
    [
        ({"model": "other"}, "the model changed", ("- m", "+ other")),
        (asking("hi", "Be kind."), "the system prompt changed", ("- Be brief.", "+ Be kind.")),
        (asking("ho"), "a user message changed", ("- hi", "+ ho")),
        ({"temperature": 0.7}, "the setting `temperature` changed", ("- 0", "+ 0.7")),
        ({"temperature": None}, "the setting `temperature` was removed", ("- 0",)),
        ({"stream": True}, "the setting `stream` was added", ("+ true",)),
        (
            {"tools": [json.loads(json.dumps(TOOL).replace("number", "string"))]},
            "`parameters.properties.sum.type` of the tool `refund` changed",
            ("- number", "+ string"),
        ),
        (
            {"tools": [{"function": {"name": "wait"}}, TOOL]},
            "the tool `wait` was added",
            ('+ {"function": {"name": "wait"}}',),
        ),
    ],
)
def test_a_miss_names_the_field_and_nothing_goes_upstream(studio, change, reason, difference):
    body = asking("hi", tools=[TOOL], temperature=0)
    studio.record(body)
    (got,) = studio.replay(body | change)
    (miss,) = studio.evidence.misses
    assert (miss.source, miss.reason, miss.difference, miss.ignore) == ("model", reason, difference, ())
    if change.keys() & {"temperature", "tools"} or "system" in reason:
        assert (got.status, studio.evidence.answered_miss) == (200, miss)
    else:
        assert (got.status, got.headers["x-should-retry"]) == (400, "false")
        assert reason in got.json["error"]["message"]
    assert len(studio.upstream.seen) == 1


def test_one_word_of_a_long_prompt_is_shown_alike_for_every_scenario(studio):
    misses = set()
    for question in ("Where is my order?", "I want a refund."):
        studio.record(asking(question, LONG.format("polite")))
        misses.add(studio.miss(asking(question, LONG.format("blunt"))))
    (miss,) = misses
    assert miss.difference == (
        "- …never promise a date. Be polite to each customer. Sign…",
        "+ …never promise a date. Be blunt to each customer. Sign…",
    )


@pytest.mark.parametrize("new", ["Be brief. ", "Be\u00a0brief.", "Be brief.\n", "Be\x1b[31m brief.", ""])
def test_a_change_that_cannot_be_seen_is_spelt_out(studio, new):
    studio.record(asking("hi"))
    lines = studio.miss(asking("hi", new)).difference
    assert len({line[2:].strip() for line in lines}) == len(lines) > 0
    assert all(line.isprintable() for line in lines)


def test_the_nearest_request_is_the_one_of_the_same_conversation(studio):
    questions = [f"Tell me about product {name}." for name in ("apple", "banana", "cherry")]
    studio.record(*map(asking, questions))
    assert studio.miss(asking("Tell us about product banana.")).difference == (
        "- Tell me about product banana.",
        "+ Tell us about product banana.",
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2026-01-02", "2026-11-30"),
        ("2026-01-02T03:04:05.678+01:00", "2026-01-03T13:14:15Z"),
        ("Friday, January 2, 2026 at 9:05 AM", "Monday, March 30, 2026 at 11:15 PM"),
        ("02/01/2026", "30/03/2026"),
        ("1767225600.25", "1767225999.5"),
        ("0b8f3a52-1c1e-4b7e-9a55-3f2a6c9d1e00", "f47ac10b-58cc-4372-a567-0e02b2c3d479"),
        ("/tmp/tmpab12_x/data.csv", "/tmp/tmpzz98/data.csv"),
        ("/home/ann/app", "/srv/ci/work/app"),
    ],
)
def test_the_suggested_rule_mends_a_volatile_miss_and_no_real_one(studio, old, new):
    studio.record(asking("hi", f"Now: {old} (local). Refund at most 15."))
    rules = list(studio.miss(asking("hi", f"Now: {new} (local). Refund at most 15.")).ignore)
    assert 0 < len(rules) <= 3
    assert studio.hits(asking("hi", f"Now: {new} (local). Refund at most 15."), ignore=rules)
    real = asking("hi", f"Now: {new} (local). Refund at most 25.")
    assert studio.miss(real).ignore == ()
    assert "25" in studio.miss(real, ignore=rules).difference[1]


def test_a_model_of_another_date_gets_no_ignore_rule(studio):
    studio.record(asking("hi", model="m-2025-01-01"))
    other = asking("hi", model="m-2026-01-01")
    assert studio.miss(other).ignore == ()
    assert studio.miss(other, ignore=[r"\d{4}-\d\d-\d\d"]).reason == "the model changed"


def test_an_ignore_rule_that_runs_away_is_an_error(studio, monkeypatch):
    monkeypatch.setattr("soundstage.system.patterns.MAX_SECONDS", 0.01)
    studio.record(asking("a" * 60 + "!"))
    (got,) = studio.replay(asking("a" * 61 + "!"), ignore=["(a|aa)+$"])
    assert got.status == 400
    assert "(a|aa)+$" in studio.evidence.errors[0]


def test_match_messages_warns_of_drift_and_still_minds_the_messages_and_the_model(studio):
    studio.record(asking("hi", tools=[TOOL]))
    assert studio.hits(asking("hi", "Be kind.", temperature=1), match="messages")
    assert [warning.split(" since ")[0] for warning in studio.evidence.warnings] == [
        "the system prompt changed",
        "the tool `refund` was removed",
        "the setting `temperature` was added",
    ]
    assert studio.hits(asking("hi", tools=[TOOL]), match="messages")
    assert studio.evidence.warnings == []
    assert studio.miss(asking("ho"), match="messages").reason == "a user message changed"
    assert studio.miss(asking("hi", model="x"), match="messages").reason == "the model changed"


@pytest.mark.parametrize(
    ("provider", "paths", "body"),
    [
        (
            "anthropic",
            ("/v1/messages", "/messages"),
            lambda system: {"model": "m", "system": system, "messages": [{"role": "user", "content": "hi"}]},
        ),
        ("openai", ("/v1/responses", "/responses"), lambda system: {"instructions": system, "input": "hi"}),
        (
            "gemini",
            ("/v1beta/models/m:generateContent", "/models/m:generateContent"),
            lambda system: {"systemInstruction": {"parts": [{"text": system}]}, "contents": [{"parts": []}]},
        ),
    ],
)
def test_every_protocol_has_its_system_prompt_found_under_any_path_dialect(studio, provider, paths, body):
    studio.upstream.answer = lambda seen: {}
    env = dict.fromkeys(("ANTHROPIC_BASE_URL", "GEMINI_API_BASE"), studio.upstream.url)
    studio.record(call(body("Be brief."), paths[0], provider), env=env)
    assert studio.hits(call(body("Be brief."), paths[1], provider))
    changed = call(body("Be kind."), paths[1], provider)
    assert studio.miss(changed).reason == "the system prompt changed"
    assert studio.hits(changed, match="messages")


def test_a_gemini_model_in_the_path_counts(studio):
    studio.upstream.answer = lambda seen: {}
    old, new = (call({"contents": []}, f"/v1/models/{model}:generateContent", "gemini") for model in "ab")
    studio.record(old, env={"GEMINI_API_BASE": studio.upstream.url})
    assert studio.miss(new).reason == "the model changed"


def test_the_same_request_gets_its_answers_in_order_until_they_run_out(studio):
    answers = iter("BA")
    studio.upstream.answer = lambda seen: chat(next(answers))
    studio.record(asking("hi"), asking("hi"))
    first, second, third = studio.replay(*[asking("hi")] * 3)
    assert (first.text, second.text, third.status) == ("B", "A", 400)
    assert "recorded 2, asked 3" in studio.evidence.misses[0].reason


def test_what_never_came_is_unused_and_its_calls_still_count_as_recorded(studio):
    studio.upstream.answer = lambda seen: chat(None, ("refund", {"sum": 5}))
    studio.record(asking("one"), asking("two"))
    studio.replay(asking("one"))
    (unused,) = studio.evidence.unused
    assert (unused.reason, unused.difference) == (
        "1 of 2 recorded requests never came",
        ("- after a user message: two",),
    )
    assert studio.evidence.recorded_calls == [("refund", {"sum": 5})]


def multipart(boundary, audio):
    body = (
        f'--{boundary}\r\nContent-Disposition: form-data; name="model"\r\n\r\nwhisper\r\n--{boundary}\r\n'
        'Content-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n'
    ).encode()
    headers = {"content-type": f"multipart/form-data; boundary={boundary}"}
    return call(
        body + audio + f"\r\n--{boundary}--\r\n".encode(), "/v1/audio/transcriptions", headers=headers
    )


def test_other_endpoints_match_by_their_body(studio):
    sound = bytes(range(256))
    replies = {"/v1/audio/speech": Raw(sound, headers={"content-type": "audio/mpeg"})}
    studio.upstream.answer = lambda seen: replies.get(seen.path, {"path": seen.path, "vector": [0.1, -2e-9]})
    calls = [
        call({"model": "e", "input": ["a cat"]}, "/v1/embeddings"),
        call(None, "/v1/models", method="GET"),
        call({"input": "hello"}, "/v1/audio/speech"),
        call(sound, "/v1/files", headers={"content-type": "application/octet-stream"}),
    ]
    live = studio.record(*calls, multipart("aaa", sound))
    again = studio.replay(*calls, multipart("bbb", sound))
    assert again[2].body == sound
    assert [got.json for got in again if got is not again[2]] == [
        got.json for got in live if got is not live[2]
    ]
    assert studio.miss(multipart("aaa", sound + b"!")).reason == "`file.sha256` in the body changed"
    assert studio.miss(call(sound[1:], "/v1/files")).reason == "the body changed"
    miss = studio.miss(call({"model": "e", "input": ["a dog"]}, "/v1/embeddings"))
    assert (miss.reason, miss.difference) == ("`input[0]` in the body changed", ("- a cat", "+ a dog"))
    assert studio.miss(asking("hi")).reason == "a request to `openai/chat/completions` was never recorded"


@pytest.mark.parametrize("match", ["request", "messages"])
def test_a_protocol_that_is_only_listed_in_the_table_is_recorded_and_replayed(studio, monkeypatch, match):
    class Talk(Chat):
        name = "talk"

        def serves(self, path):
            return path.endswith("/talk")

    monkeypatch.setitem(PROTOCOLS, "talk", Talk())
    asked = call(asking("hi"), "/v1/talk")
    assert asked.protocol.name == "talk"
    studio.record(asked, match=match)
    assert studio.replay(asked, match=match)[0].text == "re: hi"
    assert not studio.hits(call(asking("bye"), "/v1/talk"), match=match)


@pytest.mark.parametrize(
    ("path", "tools"),
    [
        (
            "/v1/chat/completions",
            lambda names: [{"type": "function", "function": {"name": n}} for n in names],
        ),
        ("/v1/responses", lambda names: [{"type": n} for n in names]),
        ("/v1/messages", lambda names: [{"name": n} for n in names]),
        (
            "/v1/models/m:generateContent",
            lambda names: [{"functionDeclarations": [{"name": n} for n in names]}],
        ),
    ],
)
def test_the_order_of_tools_does_not_count(studio, path, tools):
    studio.record(call(asking("hi", tools=tools("abc")), path))
    assert studio.hits(call(asking("hi", tools=tools("cab")), path))
    assert not studio.hits(call(asking("hi", tools=tools("ca")), path))
    assert not studio.hits(call(asking("hi", tools=tools("cabb")), path))


GUARD = "You are a model of the shop. Say whether the message is safe."
HELPER = (
    "You are a model of the shop. Help the customer with orders, refunds, delivery and any other question."
)


@pytest.fixture
def two_conversations(studio):
    studio.upstream.answer = lambda seen: chat("SAFE" if "safe" in str(seen.json) else "Hello")
    studio.record(asking("hi", GUARD), asking("hi", HELPER))
    return studio


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "prompts",
    [
        (GUARD, HELPER),
        (f"{GUARD} Think of the customer.", HELPER.replace("Help", "Assist")),
        ("Say whether it is safe.", "Help with orders, refunds and delivery for the customer."),
    ],
)
def test_conversations_with_the_same_messages_keep_their_own_answers(two_conversations, prompts, step):
    got = two_conversations.replay(*(asking("hi", each) for each in prompts[::step]), match="messages")
    assert [each.text for each in got][::step] == ["SAFE", "Hello"]


def test_a_conversation_that_cannot_be_told_is_a_miss_unless_it_is_the_last(two_conversations):
    studio, rewritten = two_conversations, asking("hi", "Classify this.")
    assert "several recorded conversations" in studio.miss(rewritten, match="messages").reason
    assert studio.replay(asking("hi", HELPER), rewritten, match="messages")[1].text == "SAFE"
    assert "more often" in studio.miss(asking("hi", GUARD), asking("hi", GUARD), match="messages").reason


def test_prompts_that_differ_in_the_time_alone_are_one_conversation(studio):
    answers = iter("AB")
    studio.upstream.answer = lambda seen: chat(next(answers))
    studio.record(asking("hi", "It is 09:00:07."), asking("hi", "It is 09:00:03."), match="messages")
    got = studio.replay(asking("hi", "It is 11:03:03."), asking("hi", "It is 11:03:04."), match="messages")
    assert [each.text for each in got] == ["A", "B"]


def test_in_responses_a_tool_that_is_not_strict_differs_from_one_that_does_not_say(studio):
    def offering(**strict):
        tools = [{"type": "function", "name": "refund", **strict}]
        return call({"model": "m", "input": "hi", "tools": tools}, "/v1/responses")

    studio.upstream.answer = lambda seen: {"status": "completed", "output": []}
    studio.record(offering(strict=False))
    assert studio.hits(offering(strict=False))
    assert "strict" in studio.miss(offering()).reason
