"""`agent.entry`: the agent in a warm Python or Node worker. This is the runner's end of its pipe."""

import asyncio
import json
from typing import Any

from soundstage.agents.agent import MAX_REPLY_BYTES, Agent, AgentFault, Reply, Turn, ending
from soundstage.agents.environment import fill
from soundstage.agents.service_protocols import read_reply, request_body, turn_names
from soundstage.core.errors import ScenarioError
from soundstage.core.phrases import clip
from soundstage.core.targets import is_node_target
from soundstage.gateway.world_tools import SimulatedTools
from soundstage.system.environment import image_hint
from soundstage.system.processes import Process

_encode = json.JSONEncoder(default=str).encode


class EntryAgent(Agent):
    _worker: Process
    _tools: SimulatedTools | None = None
    _has_tools = False
    """Whether it has read `task.tools`, which it may keep for later trials."""
    _leftovers: dict[str, Any] | None = None
    """The worker's report of work still running, if it came with the last reply."""

    async def start(self) -> None:
        launch, slot, forks = (
            self.environment.launch_worker(),
            self.environment.slot,
            None if is_node_target(self.spec.entry) else self._launcher.forks,
        )
        shareable = []
        try:
            forked = await forks.fork(launch, slot) if forks else None
            self._worker = self._track(forked) if forked else await self._launch(launch)
            shareable = (await self._ready(launch.argv[0])).get("shareable", [])
        finally:
            if forks:
                forks.set_shared_modules(slot, shareable)

    async def _ready(self, python: str) -> dict[str, Any]:
        self._answers: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
        self._calls: dict[int, asyncio.Task[None]] = {}
        self._watchers = [asyncio.create_task(self._listen()), asyncio.create_task(self._watch())]
        answer = await self._answer("start")
        if "raised" in answer:
            raise AgentFault("start", self._import_failure(answer["raised"], python))
        self._own_processes = self._worker.offspring()
        return answer

    async def turn(self, turn: Turn) -> Reply:
        self._tools, self._session_id = turn.tools, turn.session_id
        # When nothing else follows the last turn, it asks for the worker's report too, to save a round trip.
        last = turn.last and not self.spec.settle and not self.spec.observe
        answer = await self._ask(
            do="turn",
            message=turn.message,
            data=turn.data,
            attachments=[{"name": each.name, "media_type": each.media_type} for each in turn.attachments],
            history=turn.history,
            session_id=turn.session_id,
            workspace=self.environment.names["workspace"],
            tools=[schema.as_json() for schema in turn.schemas],
            watch=sorted(set(turn.tools.evidence.watched) - turn.tools.evidence.served),
            first=not turn.history,
            last=last,
            http=self._http_request(turn) if self.spec.is_handler else None,
        )
        self._leftovers = answer if last else None
        if "raised" in answer:
            return Reply(None, 1, answer["raised"])
        if len(answer["reply"]) > MAX_REPLY_BYTES:
            raise AgentFault("output", f"the agent's reply is over {MAX_REPLY_BYTES >> 20} MB")
        if self.spec.is_handler:
            return read_reply(self.spec, answer["status"], answer["reply"], self.log)
        return Reply(answer["reply"])

    async def wait(self, seconds: float) -> None:
        await self._ask(do="wait", seconds=seconds)

    async def observe(self) -> dict[str, Any] | None:
        if not self.spec.observe:
            return None
        answer = await self._ask(do="observe")
        if "raised" in answer:
            raise ScenarioError(f"`agent.observe` failed: {answer['raised']}")
        if not isinstance(values := answer["observed"], dict):
            found = clip(json.dumps(values, ensure_ascii=False), 80)
            raise ScenarioError(f"`agent.observe` must return a mapping to merge into `state`, not {found}")
        return values

    async def finish(self) -> bool:
        if self._leftovers is None:
            self._leftovers = await self._ask(do="finish")
        report, self._leftovers, self._tools = self._leftovers, None, None
        if report["busy"] or self._calls:
            self.leftover = report["busy"] or "a tool call"
        elif report["processes"] and not self._worker.offspring() <= self._own_processes:
            self.leftover = "a child process"
        return self.leftover is None

    async def end(self, grace: float = 1.0) -> None:
        self._tools = None
        for task in (*getattr(self, "_watchers", ()), *getattr(self, "_calls", {}).values()):
            task.cancel()
        await super().end(0)

    def _http_request(self, turn: Turn) -> dict[str, Any]:
        names = self.environment.names | turn_names(turn)
        self.sessions.add(turn.session_id)
        headers = {name.lower(): fill(value, names) for name, value in self.spec.headers.items()}
        body = json.dumps(request_body(self.spec, turn, names))
        return {"headers": {"content-type": "application/json", **headers}, "body": body}

    async def _ask(self, **request: Any) -> dict[str, Any]:
        """Send a request during a trial, and note what the agent has read of its task."""
        self._send(**request)
        answer = await self._answer("crash")
        self._has_tools |= answer["read_tools"]
        self.unpatched = answer.get("unpatched", [])
        if self._tools:
            self._tools.evidence.world_seen |= self._has_tools
            self._tools.evidence.own_runs += answer.get("own_runs", ())
            self._tools.evidence.thrown += answer.get("thrown", ())
        if answer["read_session"]:
            self.sessions.add(self._session_id)
        return answer

    def _send(self, **message: Any) -> None:
        if not self._worker.stdin.is_closing():
            self._worker.stdin.write(_encode(message).encode() + b"\n")

    async def _answer(self, stop_reason: str) -> dict[str, Any]:
        if (answer := await self._answers.get()) is not None:
            if "raised" in answer:
                self.log.add(answer["log"].encode("utf-8", "replace"))
            return answer
        code = await self._worker.wait()
        await self.end()
        words = self.log.last_words
        raise AgentFault(stop_reason, f"the agent's process {ending(code)}" + (f": {words}" if words else ""))

    async def _listen(self) -> None:
        while True:
            try:
                line = await self._worker.stdout.readline()
            except ValueError:
                self.log.flood()
                return
            if not line:
                self._answers.put_nowait(None)
                return
            self._receive(line)

    def _receive(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict):
            self.log.add(line)  # A wrapper around the interpreter printed it.
        elif "call" in message:
            self._calls[message["id"]] = asyncio.create_task(self._call(message))
        else:
            self._answers.put_nowait(message)

    async def _watch(self) -> None:
        """Close the pipe when the worker exits. A process that it forked could keep the pipe open."""
        await self._worker.wait()
        await self._worker.end(0)

    async def _call(self, message: dict[str, Any]) -> None:
        result = {"error": "the trial is over"}
        try:
            if self._tools:
                result = await self._tools.call(message["call"], message["arguments"])
            self._send(id=message["id"], result=result)
        finally:
            del self._calls[message["id"]]

    def _import_failure(self, raised: str, python: str) -> str:
        message = f"`{self.spec.entry}` could not be loaded: {raised}"
        if raised.startswith("ModuleNotFoundError"):
            here = f"It ran in `{python}`: activate the agent's environment, or set `agent.python`."
            sandboxed = self.environment.slot.copy_to_sandbox is not None
            return f"{message}. {image_hint(sandboxed=sandboxed) or here}"
        return message
