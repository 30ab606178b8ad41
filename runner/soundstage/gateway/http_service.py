"""A plain HTTP service that the agent reaches by a base URL: live, recorded or replayed."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode, urljoin

from soundstage.core.evidence import Evidence
from soundstage.core.http import Request, Response, json_response
from soundstage.core.phrases import truncate_middle
from soundstage.gateway.proxies import Unreachable, recorded_host
from soundstage.recording.diff import JsonPath
from soundstage.recording.explain_miss import dotted
from soundstage.recording.file import Recording
from soundstage.recording.fixture import (
    FixtureMode,
    HttpFixture,
    Matcher,
    NoAnswer,
    open_for_mode,
    report_unused,
)
from soundstage.recording.folder import service_file
from soundstage.recording.record import HttpRecorder
from soundstage.recording.request import stored_body, stored_request
from soundstage.recording.response import replayed
from soundstage.recording.scrub import Scrubber
from soundstage.scenario.spec.replay import ReplayRules, ServiceSpec
from soundstage.system.environment import expand
from soundstage.system.redaction import is_secret_name
from soundstage.wire.values import Json, as_text

# Response headers that tell of the moment, the route or the account, and not of the answer.
_INCIDENTAL_HEADER = re.compile(
    r"^(?:date|age|expires|server|via|vary|nel|pragma|alt-svc|cache-control)$"
    r"|^(?:cf|x-amz|x-amzn|x-azure|x-ms|x-goog|x-envoy|x-vercel|fly|access-control|cross-origin|x-cache)"
    r"|(?:request|correlation|transaction|call)-?id|trace|rate-?limit|tim(?:e|ing)|latency|duration|-ms$"
    r"|served-by|powered-by|security|policy|-options$|protection|report|organization|project|account"
)
_LINK_TARGET = re.compile(r"(?<=<)[^>]*")


class LiveService:
    """Forwards requests to the real service. It never retries, since a request may have an effect."""

    def __init__(
        self, name: str, spec: ServiceSpec, scrubber: Scrubber, evidence: Evidence, environ: Mapping[str, str]
    ) -> None:
        from soundstage.gateway.upstream import Upstream

        self._name, self._spec, self._evidence, self._environ = name, spec, evidence, environ
        self._scrubber = scrubber
        self._upstream = Upstream(environ, scrubber.redactor)
        self.base = ""

    async def handle(self, request: Request) -> Response:
        try:
            address, headers = expand(self._spec.url, self._environ), self._headers()
        except KeyError as error:
            return self._failure(f"needs the variable {error.args[0]}, which is not set")
        base, _, query = address.partition("?")
        self.base = base.rstrip("/")
        query = "&".join(filter(None, (query, request.query)))
        request = replace(request, headers={**request.headers, **headers}, query=query)
        try:
            response = await self._upstream.send(self.base + request.path, request, self._stream_ended)
        except Unreachable as error:
            return self._failure(f"could not be reached: {error}")
        return replace(response, headers=self._through_gateway(response.headers, self.base + request.path))

    async def close(self) -> None:
        await self._upstream.close()

    def _headers(self) -> dict[str, str]:
        return {name.lower(): expand(value, self._environ) for name, value in self._spec.headers.items()}

    def _through_gateway(self, headers: Mapping[str, str], asked: str) -> dict[str, str]:
        """Point redirects and next-page links at the gateway, so that they are recorded too."""

        def moved(target: str) -> str:
            whole, gateway = urljoin(asked, target), self._scrubber.placeholders.get("gateway")
            inside = gateway and re.match(rf"{re.escape(self.base)}(?:[/?]|$)", whole)
            return f"{gateway}/http/{self._name}{whole.removeprefix(self.base)}" if inside else target

        result = dict(headers)
        if "location" in result:
            result["location"] = moved(result["location"])
        if "link" in result:
            result["link"] = _LINK_TARGET.sub(lambda found: moved(found[0]), result["link"])
        return result

    def _stream_ended(self, failure: str | None) -> None:
        if failure:
            self._failure(f"broke off: {failure}")

    def _failure(self, what: str) -> Response:
        message = f"the service `{self._name}` {what}"
        self._evidence.add_error(message)
        return _refusal(message)


class RecordingService:
    def __init__(self, name: str, live: LiveService, matcher: Matcher) -> None:
        self._name, self._live, self._redactor = name, live, matcher.scrubber.redactor
        self._recorder = HttpRecorder(matcher, keeps_header, verbatim=True)

    async def handle(self, request: Request) -> Response:
        return await self._recorder.record(
            stored_request(request, self._redactor), self._live.handle(request)
        )

    async def close(self) -> None:
        try:
            await self._recorder.finish()
        finally:
            await self._live.close()

    def files(self, attempts: int) -> dict[str, str]:
        if not (exchanges := self._recorder.exchanges()):
            return {}
        origin = {"host": self._redactor.text(recorded_host(self._live.base))}
        return {service_file(self._name): Recording([origin], attempts, exchanges).as_text()}


class ReplayedService:
    def __init__(self, path: Path, matcher: Matcher, evidence: Evidence) -> None:
        self._scrubber, self._evidence = matcher.scrubber, evidence
        self._fixture = HttpFixture(path, matcher, evidence)

    async def handle(self, request: Request) -> Response:
        try:
            exchange = self._fixture.take(stored_request(request, self._scrubber.redactor))
        except NoAnswer as refusal:
            return _refusal(str(refusal))
        return await replayed(exchange.response, self._scrubber)

    async def close(self) -> None:
        report_unused(self._fixture, summary, self._evidence)


def open_service(
    name: str,
    spec: ServiceSpec,
    *,
    mode: FixtureMode,
    folder: Path,
    rules: ReplayRules,
    scrubber: Scrubber,
    evidence: Evidence,
    environ: Mapping[str, str],
) -> LiveService | RecordingService | ReplayedService:
    matcher = Matcher(f"http:{name}", scrubber, rules.ignore, canonical, _kind, _subject)
    return open_for_mode(
        mode,
        replay=lambda: ReplayedService(folder / service_file(name), matcher, evidence),
        live=lambda: LiveService(name, spec, scrubber, evidence, environ),
        record=lambda live: RecordingService(name, live, matcher),
    )


def keeps_header(name: str) -> bool:
    return not _INCIDENTAL_HEADER.search(name) and not is_secret_name(name)


def canonical(stored: Json) -> Json:
    asked = {name: stored[name] for name in ("method", "path")}
    return asked | {"query": stored.get("query", {}), "body": stored_body(stored)}


def summary(request: Json) -> str:
    query = f"?{urlencode(request['query'], doseq=True, safe='[]')}" if request["query"] else ""
    body = "" if request["body"] is None else f" {as_text(request['body'])}"
    return truncate_middle(f"{request['method']} {request['path']}{query}{body}", 90)


def _kind(request: Json) -> str:
    return f"a {request['method']} request"


def _subject(place: JsonPath, request: Json) -> str:
    if place == ("path",):
        return "the path"
    part = f"the {place[0]} of {request['method']} {truncate_middle(request['path'], 50)}"
    return f"{dotted(place[1:])} in {part}" if place[1:] else part


def _refusal(message: str) -> Response:
    return json_response({"error": {"message": f"Soundstage: {message}"}}, 400, {"x-should-retry": "false"})
