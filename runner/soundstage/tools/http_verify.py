"""Asking a live HTTP service again what its fixture recorded."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urlencode

from soundstage.core.errors import SoundstageError
from soundstage.core.evidence import Evidence
from soundstage.core.http import Disconnect, Request
from soundstage.core.record import Miss
from soundstage.recording.difference import fits
from soundstage.recording.explain import explain
from soundstage.recording.file import Exchange, read_recording
from soundstage.recording.folder import service_file
from soundstage.recording.keys import comparable, key
from soundstage.recording.scrubber import Scrubber
from soundstage.recording.stored_response import Capture, stored_response
from soundstage.recording.tape import Tape
from soundstage.scenario.spec.replay import ReplayRules, ServiceSpec
from soundstage.system.redaction import REDACTED
from soundstage.tools.http_service import LiveService, canonical, keeps_header, summary
from soundstage.wire.values import Json, dump, parse

_ASKED_AGAIN = ("GET", "HEAD", "OPTIONS", "POST", "QUERY")


@dataclass(slots=True)
class Verified:
    checked: bool = False
    """Whether anything at all was asked."""
    skipped: int = 0
    """Requests that change or delete something, or whose binary body the fixture does not hold."""
    drift: list[Miss] = field(default_factory=list)


async def verify_service(
    name: str,
    spec: ServiceSpec,
    *,
    folder: Path,
    rules: ReplayRules,
    scrubber: Scrubber,
    environ: Mapping[str, str],
) -> Verified:
    """Raises `SoundstageError` when the fixture cannot be read or the service cannot be asked."""
    alike: dict[bytes, list[Exchange]] = {}
    for exchange in read_recording(folder / service_file(name)).exchanges:
        alike.setdefault(key(exchange.request), []).append(exchange)
    evidence, verified = Evidence(), Verified()
    service = LiveService(name, spec, scrubber, evidence, environ)
    try:
        for exchanges in alike.values():
            stored = exchanges[0].request
            if stored["method"] not in _ASKED_AGAIN or stored.keys() & {"sha256", "parts"}:
                verified.skipped += 1
                continue
            now = _compared(await _ask(service, _rebuilt(scrubber.restore(stored)), scrubber), rules)
            if evidence.errors:
                raise SoundstageError(*evidence.errors)
            verified.checked = True
            then = [_compared(each.response, rules) for each in exchanges]
            if not any(fits(each, now) for each in then):
                found = explain(f"http:{name}", then[0], now)
                reason = f"{summary(canonical(stored))}: {found.reason}"
                verified.drift.append(Miss(found.source, reason, found.difference, found.ignore))
    finally:
        await service.close()
    return verified


def _compared(response: Json, rules: ReplayRules) -> Json:
    bodies = (
        value for name, value in response.items() if name in ("json", "text", "events", "lines", "base64")
    )
    body = next(bodies, None)
    if "text" in response and isinstance(value := parse(response["text"]), dict | list):
        body = value
    return {"status": response.get("status"), "body": comparable(body, rules.ignore)}


async def _ask(service: LiveService, request: Request, scrubber: Scrubber) -> Json:
    tape, capture = Tape(keeps_header), Capture()
    with suppress(Disconnect):
        await tape.record(service.handle(request), capture)
    await tape.finish()
    return stored_response(capture, scrubber)


def _rebuilt(stored: Json) -> Request:
    """Hidden credentials are left out: the service's own `url` and `headers` supply them."""
    content_type, text = "text/plain; charset=utf-8", stored.get("text", "")
    if "json" in stored:
        content_type, text = "application/json", dump(stored["json"])
    elif "form" in stored:
        content_type, text = "application/x-www-form-urlencoded", _encoded(stored["form"])
    path, query = quote(stored["path"], safe="/:@,;=+"), _encoded(stored.get("query", {}))
    headers = {"content-type": content_type} if text else {}
    return Request(stored["method"], path, query, headers, text.encode(errors="replace"))


def _encoded(fields: Json) -> str:
    return urlencode({name: value for name, value in fields.items() if value != REDACTED}, doseq=True)
