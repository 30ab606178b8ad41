"""A world made of a scenario's `state:` and `tools:`."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from typing import Any

from soundstage.core.conversation import ToolSpec
from soundstage.core.errors import ScenarioError, suggest
from soundstage.core.phrases import clip
from soundstage.core.transcript import ToolUse
from soundstage.scenario.expressions import Names, evaluate, render
from soundstage.scenario.matchers import arguments_match
from soundstage.scenario.route import parse_route
from soundstage.scenario.scenario import Scenario
from soundstage.scenario.schema_dialects import standard_schema
from soundstage.scenario.spec.tool import Case, Tool
from soundstage.world.base import World
from soundstage.world.effects import apply_effects, render_pattern
from soundstage.world.state.shared import thaw
from soundstage.world.state.snapshots import plain, starting_state

TYPES = ("string", "number", "integer", "boolean", "array", "object", "any")

_ALIASES = {"str": "string", "text": "string", "float": "number", "list": "array", "dict": "object"}


class YamlWorld(World):
    def __init__(self, scenario: Scenario, now: datetime | None = None) -> None:
        declared = scenario.spec.tools
        tools = [ToolSpec(name, tool.description, tool_schema(tool)) for name, tool in declared.items()]
        routes = [parse_route(name, tool.route) for name, tool in declared.items() if tool.route]
        super().__init__(tools, routes, starting_state(scenario.spec.state or {}), now)
        if not isinstance(self.start, dict):
            raise ScenarioError("`state` must be a mapping; put a `$file` that holds a list under a key")
        self._scenario = scenario
        self._state = thaw(self.start)
        self._failures: Counter[str] = Counter()
        self._answers: Counter[tuple[str, int]] = Counter()

    @property
    def state(self) -> Any:
        return self._state

    async def _answer(self, use: ToolUse, arguments: dict[str, Any]) -> int:
        tool = self._scenario.spec.tools[use.name]
        if (failure := tool.failure) and self._failures[use.name] != failure.times:
            self._failures[use.name] += 1
            use.error = failure.error
            await _pause(tool.delay)
            return failure.status
        arguments = _defaults(self._schemas[use.name]) | arguments
        use.case = self._choose(use.name, tool, self._names(arguments))
        case = tool.all_cases[use.case]
        with self._locating_errors(use.name, tool, use.case):
            self._apply_case(case, use, arguments)
        await _pause(case.delay or tool.delay)
        if case.hang:
            await asyncio.Event().wait()
        return case.status or (400 if use.error else 200)

    def _names(self, arguments: dict[str, Any]) -> Names:
        return {"args": arguments, "state": self._latest, "now": self.now}

    def _choose(self, name: str, tool: Tool, names: Names) -> int:
        for index, case in enumerate(tool.all_cases):
            with self._locating_errors(name, tool, index):
                if self._answers[name, index] != case.times and _applies(case, names):
                    self._answers[name, index] += 1
                    return index
        with self._locating_errors(name, tool, None):
            raise ScenarioError(
                f"no case answers {clip(str(names['args']), 200)}; end with one that has no `when`"
            )

    def _apply_case(self, case: Case, use: ToolUse, arguments: dict[str, Any]) -> None:
        if case.set or case.append or case.remove:
            apply_effects(case, self._state, self._names(arguments))
            use.changes = self._take_changes(exact=True)
        after = self._names(arguments)
        if case.raises:
            use.error = str(render(case.raises, after)) or "The call failed."
        else:
            use.result = plain(render(case.returns, after))

    @contextmanager
    def _locating_errors(self, name: str, tool: Tool, case: int | None) -> Iterator[None]:
        try:
            yield
        except ScenarioError as error:
            key = ("tools", name, "cases", case) if tool.cases and case is not None else ("tools", name)
            file, line = self._scenario.locate(key)
            raise ScenarioError(f"{file}:{line}: tool `{name}`: {error}") from None


def _applies(case: Case, names: Names) -> bool:
    if isinstance(case.when, dict):
        return arguments_match(render_pattern(case.when, names), names["args"])
    return bool(evaluate(case.when, names)) if isinstance(case.when, str) else case.when is not False


def _defaults(schema: dict[str, Any]) -> dict[str, Any]:
    properties = schema.get("properties", {}).items()
    return {
        name: rule["default"] for name, rule in properties if isinstance(rule, dict) and "default" in rule
    }


async def _pause(seconds: float) -> None:
    if seconds:
        await asyncio.sleep(seconds)


@lru_cache(maxsize=1024)
def tool_schema(tool: Tool) -> dict[str, Any]:
    """The JSON Schema of its arguments, which callers share and must not change."""
    if tool.json_schema is not None:
        return {"type": "object", **standard_schema(tool.json_schema)}
    in_route = dict.fromkeys(re.findall(r"\{(\w+)\}", tool.route), "string") if tool.route else {}
    parameters = in_route | tool.parameters
    schema = {
        "type": "object",
        "properties": {name: _property(name, kind) for name, kind in parameters.items()},
        "required": [name for name, kind in parameters.items() if not _optional(kind)],
    }
    return standard_schema(schema)


def _optional(kind: Any) -> bool:
    return kind.endswith("?") if isinstance(kind, str) else isinstance(kind, dict) and "default" in kind


def _property(name: str, kind: Any) -> dict[str, Any]:
    if isinstance(kind, dict):
        return kind
    if isinstance(kind, list) and kind:
        return (
            {"type": "string", "enum": kind}
            if all(isinstance(each, str) for each in kind)
            else {"enum": kind}
        )
    word = str(kind).removesuffix("?")
    if word.endswith("[]"):
        return {"type": "array", "items": _property(name, word[:-2])}
    if word not in TYPES:
        hint = suggest(_ALIASES.get(word, word), TYPES) or f"Use one of: {', '.join(TYPES)}."
        raise ScenarioError(f"the parameter `{name}` has the unknown type `{kind}`. {hint}")
    return {} if word == "any" else {"type": word, "items": {}} if word == "array" else {"type": word}
