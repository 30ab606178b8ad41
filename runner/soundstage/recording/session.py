"""One trial's HTTP exchanges on their way into a file."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from soundstage.core.http import Response
from soundstage.recording.file import Exchange
from soundstage.recording.scrubber import Scrubber
from soundstage.recording.stored_request import scrubbed, without_credentials
from soundstage.recording.stored_response import Capture, stored_response
from soundstage.recording.tape import Tape
from soundstage.wire.values import Json, parse


@dataclass(slots=True)
class PendingExchange:
    request: Json
    """Not yet scrubbed: a later exchange may show that something in it is a secret."""
    rank: tuple[Any, ...] = ()
    """Where it goes in the file, going by its contents alone."""
    capture: Capture = field(default_factory=Capture)


class RecordingSession:
    def __init__(
        self, scrubber: Scrubber, keeps_header: Callable[[str], bool], *, verbatim: bool = False
    ) -> None:
        self._scrubber, self._verbatim = scrubber, verbatim
        self._tape = Tape(keeps_header)
        self._sent: list[PendingExchange] = []

    async def record(self, sent: PendingExchange, pending: Awaitable[Response]) -> Response:
        self._sent.append(sent)
        response = await self._tape.record(pending, sent.capture)
        if response.body.lstrip().startswith(b"{"):
            without_credentials(parse(response.body), self._scrubber.redactor)
        return response

    async def finish(self) -> None:
        await self._tape.finish()

    def exchanges(self, counted: Callable[[Json], Any]) -> list[Exchange]:
        """In an order that does not depend on timing, but for requests of which the same is `counted`."""
        groups: dict[str, list[tuple[PendingExchange, Exchange]]] = {}
        for sent in self._sent:
            request = scrubbed(sent.request, self._scrubber)
            exchange = Exchange(
                request, stored_response(sent.capture, self._scrubber, verbatim=self._verbatim)
            )
            groups.setdefault(json.dumps(counted(request), sort_keys=True), []).append((sent, exchange))
        ordered = sorted(groups, key=lambda text: (groups[text][0][0].rank, text))
        return [each for text in ordered for each in _answered([each for _, each in groups[text]])]


def _answered(alike: list[Exchange]) -> list[Exchange]:
    """A request that the agent gave up on and sent again is recorded with the answer that it did get."""
    return [each for each in alike if not each.abandoned] or alike
