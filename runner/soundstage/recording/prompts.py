"""What a replay's record says of its fixture, so that two runs can be compared without their fixtures."""

import marshal
from collections.abc import Sequence
from functools import lru_cache

from soundstage.core.record import Replayed
from soundstage.core.transcript import Event, ModelTurn, ToolUse
from soundstage.recording.diff import key
from soundstage.recording.file import Recording
from soundstage.recording.model_request import PROMPT_PARTS, canonical, without_conversation
from soundstage.recording.scrub import Scrubber
from soundstage.recording.stand_ins import stand_in_kind
from soundstage.wire.values import Json


def distinct_prompts(recording: Recording) -> dict[str, Json]:
    """Each set of model, system prompt, tools and settings in a recording, by its hash."""
    requests = filter(None, (without_conversation(each.request) for each in recording.exchanges))
    return dict(_prompt(marshal.dumps(each, 2)) for each in requests)


@lru_cache(maxsize=32)
def _prompt(packed_request: bytes) -> tuple[str, Json]:
    """Most of a suite's requests share a few prompts."""
    request = canonical(marshal.loads(packed_request))
    prompt = {name: request.get(name) for name in ("model", *PROMPT_PARTS)}
    return short_hash(prompt), prompt


def short_hash(value: object) -> str:
    return key(value).hex()[:16]


def describe_replay(
    recording: Recording, scrubber: Scrubber, transcript: Sequence[Event], asked: Json | None
) -> Replayed:
    made_up = enumerate(scrubber.made_up.actual.table.items())
    values = {f"{stand_in_kind(old) or 'id'}-{number}": new for number, (old, new) in made_up}
    said = str([(x.text, x.calls) for x in transcript if isinstance(x, ModelTurn)])
    said += str([x.changes for x in transcript if isinstance(x, ToolUse)])
    values |= scrubber.placeholders
    return Replayed(
        recording.file_hash,
        distinct_prompts(recording),
        {name: value for name, value in values.items() if len(value) > 1 and value in said},
        short_hash(asked) if asked else None,
        {name: value for name, value in (recording.end_state or {}).items() if "‹" in str(value)} or None,
    )
