"""Reading a whole event stream at once."""

from soundstage.wire.sse import EventParser


def parse_events(stream):
    parser = EventParser()
    return parser.feed(stream) + parser.close()
