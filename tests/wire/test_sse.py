from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from soundstage.wire.sse import EventParser, EventTooLarge, ServerEvent
from tests.support.events import parse_events

EVENTS = st.lists(
    st.builds(ServerEvent, st.text("aé👋 :\n\u2028\x0b\x85"), st.none() | st.text("ab.é", min_size=1)),
    max_size=5,
)
CUTS = st.lists(st.integers(0, 120), max_size=30)


def parse_in_pieces(stream, cuts):
    parser = EventParser()
    pieces = [stream[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    return [event for piece in pieces for event in parser.feed(piece)]


@given(EVENTS, st.sampled_from([b"\n", b"\r\n", b"\r"]), st.sampled_from([b"", b"\xef\xbb\xbf"]), CUTS)
def test_events_survive_any_line_ending_and_any_split(events, ending, mark, cuts):
    stream = mark + b"".join(event.encode() for event in events).replace(b"\n", ending)
    assert parse_in_pieces(stream, cuts) == events
    assert parse_in_pieces(stream, range(len(stream))) == events


@given(st.lists(st.sampled_from([b"data", b"event", b":", b" ", b"\r", b"\n", b"\xc3", b"\xa9", b"x"])), CUTS)
def test_any_bytes_read_the_same_however_they_are_split(parts, cuts):
    stream = b"".join(parts)
    assert parse_in_pieces(stream, cuts) == EventParser().feed(stream)


@pytest.mark.parametrize(
    ("stream", "events"),
    [
        (b": comment\n\nid: 1\nretry: 5\ndata:a\n\n", [ServerEvent("a")]),
        (b"data:  two spaces\n\n", [ServerEvent(" two spaces")]),
        (b"data\n\ndata\ndata\n\n", [ServerEvent(""), ServerEvent("\n")]),
        (b"event: lost\n\ndata: a\n\n", [ServerEvent("a")]),
        (b"data: \xff\n\n", [ServerEvent("\ufffd")]),
        (b"event: last\r\ndata: unended\r", [ServerEvent("unended", "last")]),
    ],
)
def test_the_corners_of_the_format(stream, events):
    assert parse_events(stream) == events


@pytest.mark.parametrize("piece", [b"x", b"data: x\n"])
def test_one_event_is_bounded_but_the_stream_is_not(piece):
    parser = EventParser(limit=100)
    assert len(parser.feed(b"data: x\n\n" * 1000)) == 1000
    with pytest.raises(EventTooLarge):
        for _ in range(101):
            parser.feed(piece)
