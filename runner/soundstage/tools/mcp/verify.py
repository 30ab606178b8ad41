"""Asking a live MCP server outside a trial: for its tools, and whether its fixture still holds."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from soundstage.core.conversation import ToolSpec
from soundstage.core.errors import SoundstageError
from soundstage.core.evidence import Evidence
from soundstage.core.record import Miss
from soundstage.recording.difference import as_text, differences
from soundstage.recording.explain import dotted, explain
from soundstage.recording.folder import server_file
from soundstage.recording.keys import comparable
from soundstage.recording.scrubber import Scrubber
from soundstage.scenario.spec.replay import ReplayRules
from soundstage.scenario.spec.servers import ServerSpec
from soundstage.system.redaction import Redactor
from soundstage.tools.mcp import jsonrpc, revisions
from soundstage.tools.mcp.client import Bystander, connect, list_all
from soundstage.tools.mcp.fixture import McpExchange, McpFixture, SessionLog, read_fixture
from soundstage.tools.mcp.jsonrpc import Message
from soundstage.tools.mcp.launch import ServerLaunch
from soundstage.tools.mcp.observed import outcome
from soundstage.tools.mcp.playback import kind
from soundstage.tools.mcp.translation import for_handshake_client

DEFAULT_TIMEOUT = 60.0

_Ask = Callable[[Message, list[Message]], Awaitable[Message]]
"""Takes a request, and the recorded events from which to answer the server's own requests."""


async def list_tools(
    name: str, spec: ServerSpec, *, root: Path, environ: Mapping[str, str]
) -> list[ToolSpec]:
    """Raises `SoundstageError` if the server cannot be asked."""
    scrubber = Scrubber(Redactor.from_environment(environ), {"workspace": str(root)})
    async with _session(_launch(name, spec, root, scrubber, environ), SessionLog(1), stateless=False) as ask:
        tools = await list_all(lambda request: ask(request, []), {})
    return [
        ToolSpec(each["name"], each.get("description") or "", jsonrpc.mapping(each, "inputSchema"))
        for each in tools
    ]


async def verify_server(
    name: str,
    spec: ServerSpec,
    *,
    folder: Path,
    root: Path,
    rules: ReplayRules,
    scrubber: Scrubber,
    environ: Mapping[str, str],
) -> list[Miss]:
    """Make each recorded request again, for real. Raises `SoundstageError` if the server breaks."""
    fixture = read_fixture(folder / server_file(name))
    launch = _launch(name, spec, root, scrubber, environ)
    drift: list[Miss] = []
    for log in fixture.sessions:
        async for exchange, reply in _repeat(launch, fixture, log):
            old = comparable(_parts(exchange, exchange.reply or {}), rules.ignore)
            new = comparable(_parts(exchange, scrubber.value(reply)), rules.ignore)
            drift += (miss for miss in _drift(f"mcp:{name}", old, new) if miss not in drift)
    return drift


def describe_fixture(path: Path) -> list[str]:
    """A recording as lines to read or compare. Raises `SoundstageError` when it is damaged."""
    lines = []
    for exchange in read_fixture(path).exchanges:
        if exchange.method == "tools/call":
            result, error = outcome(exchange.reply or jsonrpc.failure(0, "no answer"))
            lines.append(f"call {exchange.params.get('name')} {as_text(exchange.params.get('arguments'))}")
            lines += (f"  server asks {each['method']}" for each in exchange.during if "reply" in each)
            lines += (f"  {line}" for line in (f"error: {error}" if error else as_text(result)).splitlines())
        elif exchange.method not in revisions.OPENINGS:
            lines.append(f"{exchange.method} {as_text(exchange.params) if exchange.params else ''}".rstrip())
            lines += (
                f"  {what}: {as_text(part)}" for what, part in _parts(exchange, exchange.reply or {}).items()
            )
    return lines


def _launch(
    name: str, spec: ServerSpec, root: Path, scrubber: Scrubber, environ: Mapping[str, str]
) -> ServerLaunch:
    launch = ServerLaunch(
        name, spec.model_copy(update={"timeout": spec.timeout or DEFAULT_TIMEOUT}), root, scrubber, environ
    )
    launch.note_secrets()
    return launch


@asynccontextmanager
async def _session(launch: ServerLaunch, log: SessionLog, *, stateless: bool) -> AsyncIterator[_Ask]:
    """A server that refuses the handshake is spoken to without one."""
    evidence, known = Evidence(), launch.scrubber.restore(log.unprompted)
    server = connect(launch, Bystander(known), evidence)

    async def ask(request: Message, events: list[Message]) -> Message:
        if stateless:
            request = jsonrpc.with_params(request, _meta=revisions.stateless_meta(log.capabilities))
        reply = await server.answer(request, Bystander(events + known))
        if evidence.errors:
            raise SoundstageError(*evidence.errors)
        return reply

    try:
        stateless = stateless or "result" not in await ask(revisions.initialize(log.capabilities), [])
        if not stateless:
            await server.notice(revisions.INITIALIZED)
        yield ask
    finally:
        await server.close()


async def _repeat(
    launch: ServerLaunch, fixture: McpFixture, log: SessionLog
) -> AsyncIterator[tuple[McpExchange, Message]]:
    exchanges = [each for each in fixture.exchanges if each.session == log.session and each.reply is not None]
    stateless = any("resultType" in (each.result or {}) for each in exchanges)
    issued: dict[tuple[str, str], Any] = {}
    async with _session(launch, log, stateless=stateless) as ask:
        for exchange in (each for each in exchanges if each.method not in revisions.OPENINGS):
            request = launch.scrubber.restore(exchange.request)
            request["params"] = {
                key: issued.get((key, str(each)), each) for key, each in request["params"].items()
            }
            reply = await ask(request, launch.scrubber.restore(exchange.during))
            old, new = exchange.result or {}, jsonrpc.mapping(reply, "result")
            for given, taken in (("requestState", "requestState"), ("nextCursor", "cursor")):
                if given in old and given in new:
                    issued[taken, str(old[given])] = new[given]
            yield exchange, reply


def _parts(exchange: McpExchange, reply: Message) -> dict[str, Any]:
    """An answer by the names of its parts: each listed item, or else the whole."""
    result = for_handshake_client(jsonrpc.mapping(reply, "result"))
    key = revisions.LISTINGS.get(exchange.method, "")
    if isinstance(result.get(key), list):
        items = [each for each in result[key] if isinstance(each, dict)]
        return {
            f"the {key.removesuffix('s')} `{each.get('uri') or each.get('name')}`": each for each in items
        }
    result = {name: value for name, value in result.items() if name not in ("requestState", "_meta")}
    return {f"the answer to {kind(exchange.request)}": result if "result" in reply else reply}


def _drift(source: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Miss]:
    for what in old | new:
        if what not in old or what not in new:
            yield Miss(source, f"{what} is {'new' if what in new else 'gone'}")
        elif any(differences(old[what], new[what])):
            yield _changed(source, what, old[what], new[what])


def _changed(source: str, what: str, old: Any, new: Any) -> Miss:
    return explain(source, old, new, lambda place, _: f"{dotted(place)} in {what}")
