"""Checks that are valid, but cannot catch what they rule out or almost surely mean something else.

`soundstage check` finds them from the scenario alone. A trial also knows the agent's tools and the end state.
"""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from soundstage.checks.calls import Wanted
from soundstage.checks.expression_mistakes import expression_mistakes
from soundstage.checks.matching import has_negative
from soundstage.checks.patterns import Mistake, Review
from soundstage.checks.shapes import (
    ANYTHING,
    Shape,
    at_path,
    keys_of,
    returned_shape,
    shape_of,
    written_shape,
)
from soundstage.checks.wording import listing
from soundstage.core.errors import ScenarioError, suggest
from soundstage.scenario.matchers import MATCHER_KEYS, is_whole_call_matcher
from soundstage.scenario.paths import split_path
from soundstage.scenario.places import Key
from soundstage.scenario.scenario import Scenario
from soundstage.scenario.spec.expect import CallPattern, RequestChecks
from soundstage.world.from_yaml import tool_schema
from soundstage.world.state.snapshots import starting_state

_ONE_SCHEMA = "items additionalItems additionalProperties contains not if then else propertyNames"
_SCHEMA_LISTS = "allOf anyOf oneOf prefixItems"
_NAMED_SCHEMAS = "properties patternProperties definitions $defs dependentSchemas"
_KEYWORDS = frozenset(
    f"""{_ONE_SCHEMA} {_SCHEMA_LISTS} {_NAMED_SCHEMAS} type enum const required minimum maximum multipleOf
    exclusiveMinimum exclusiveMaximum minLength maxLength pattern minItems maxItems uniqueItems minContains
    maxContains minProperties maxProperties dependencies dependentRequired unevaluatedItems
    unevaluatedProperties title description default examples deprecated readOnly writeOnly format id
    contentEncoding contentMediaType contentSchema""".split()
)


@dataclass(frozen=True, slots=True)
class Known:
    """What is known of the things that a scenario's checks read."""

    arguments: Callable[[str], Shape]
    """Gives the shape of a tool's arguments."""
    states: Callable[[], Shape]
    """Gives the states that were seen."""
    tools: Callable[[], Collection[str]]
    all_tools: bool = False
    """Whether there are no other tools than those."""
    results: Callable[[str], Shape] = lambda _tool: ANYTHING
    """Gives the shape of a tool's results."""

    @classmethod
    def before_trial(cls, scenario: Scenario) -> "Known":
        tools = scenario.spec.tools
        return cls(
            lambda name: shape_of(tool_schema(tools[name])) if name in tools else ANYTHING,
            lambda: [{"const": starting_state(scenario.spec.state or {})}],
            tools.keys,
        )


def mistakes_in(scenario: Scenario, known: Known) -> dict[tuple[str | int, ...], Mistake]:
    """The gravest mistake in each check that has one, by the check's key."""
    found = {}
    for key, mistakes in _Reader(scenario, known).checks():
        with suppress(ScenarioError):  # Deciding the check gives this error too.
            if gravest := max(mistakes, key=lambda each: each.certain, default=None):
                found[tuple(key)] = gravest
    return found


class _Reader:
    def __init__(self, scenario: Scenario, known: Known) -> None:
        self._scenario, self._known = scenario, known
        said = [turn.message for turn in scenario.turns] or scenario.spec.user
        own_text = f"{said} {scenario.spec.files}"
        self._call, self._data, self._text = (Review(each, own_text) for each in ("call", "state", "text"))

    def checks(self) -> Iterator[tuple[Key, Iterator[Mistake]]]:
        expect, flow = self._scenario.spec.expect, self._scenario.spec.flow
        for index, pattern in enumerate(expect.never or ()):
            yield ("expect", "never", index), self._forbidden_call(pattern)
        for index, pattern in enumerate(expect.called or ()):
            yield ("expect", "called", index), self._required_call(pattern)
        for index, (_, guarded) in enumerate(flow.before or ()):
            yield ("flow", "before", index), self._forbidden_call(guarded)
        for path, expected in (expect.state or {}).items():
            if has_negative(expected):
                yield ("expect", "state", path), self._state_at(path, expected)
        yield ("expect", "reply"), self._one_text(expect.reply)
        if expect.replies is not None:
            yield ("expect", "replies"), self._text.required(expect.replies, ANYTHING)
        for index, text in enumerate([expect.that] if isinstance(expect.that, str) else expect.that or ()):
            known = self._known
            mistakes = expression_mistakes(text, self._data, self._names, known.tools(), known.all_tools)
            yield ("expect", "that", index), mistakes
        for path, expected in (expect.files or {}).items():
            yield ("expect", "files", path), self._file(path, expected)
        for index, command in enumerate(expect.commands or ()):
            if not isinstance(command, str):
                yield (
                    ("expect", "commands", index),
                    self._command(command.run, command.exit_code, command.output),
                )
        if flow.model_fields_set:
            yield from self._request(("flow",), flow)
        for which, rules in (flow.requests or {}).items():
            yield from self._request(("flow", "requests", which), rules)

    def _request(self, key: Key, rules: RequestChecks) -> Iterator[tuple[Key, Iterator[Mistake]]]:
        several = isinstance(rules.sent, list)
        for index, expected in enumerate(rules.sent if several else [rules.sent]):
            yield (*key, "sent", *[index] * several), self._text.required(expected, ANYTHING)
        names = [{"const": name} for name in self._known.tools()] if rules.offered else []
        yield (*key, "offered"), self._data.required(rules.offered, [*names, {}])

    def _forbidden_call(self, pattern: CallPattern) -> Iterator[Mistake]:
        wanted = Wanted.read(pattern)
        for path, expected in wanted.result.items():
            yield from self._call.path(split_path(path)[1:], expected, self._results(wanted.name))
        if not wanted.arguments:
            return
        shape = self._known.arguments(wanted.name)
        if is_whole_call_matcher(wanted.arguments):
            yield from self._call.forbidden(wanted.arguments, shape)
            return
        for path, expected in wanted.arguments.items():
            yield from self._call.path(
                [path] if path in keys_of(shape) else split_path(path), expected, shape
            )
        declared, seen = any(each.get("properties") for each in shape), keys_of(shape)
        for path in wanted.arguments if seen and not declared else ():
            if path not in seen and split_path(path)[0] not in seen:
                fix = f"The calls have {listing(sorted(seen))}. If the name is right, declare it in the tool."
                yield Mistake(f"neither the tool's schema nor a call has the argument `{path}`. {fix}")

    def _results(self, name: str) -> Shape:
        tool = self._scenario.spec.tools.get(name)
        return (tool and returned_shape(tool)) or self._known.results(name)

    def _required_call(self, pattern: CallPattern) -> Iterator[Mistake]:
        wanted = Wanted.read(pattern)
        for path, expected in wanted.arguments.items():
            if has_negative(expected):
                shape = at_path(self._known.arguments(wanted.name), split_path(path))
                yield from self._call.required(expected, shape)
        for path, expected in wanted.result.items():
            if has_negative(expected):
                shape = at_path(self._known.results(wanted.name), split_path(path)[1:])
                yield from self._call.required(expected, shape)

    def _state(self) -> Shape:
        scenario = self._scenario
        written_by_code = scenario.world_class or scenario.observer
        return self._known.states() + written_shape(scenario) + (ANYTHING if written_by_code else [])

    def _names(self) -> dict[str, Shape]:
        arguments = [each for name in self._known.tools() for each in self._known.arguments(name)]
        return {"state": self._state(), "args": arguments + ANYTHING}

    def _state_at(self, path: str, expected: Any) -> Iterator[Mistake]:
        yield from self._data.required(expected, at_path(self._state(), split_path(path)))

    def _one_text(self, expected: Any) -> Iterator[Mistake]:
        if isinstance(expected, dict):
            matcher = {key: item for key, item in expected.items() if key in MATCHER_KEYS}
            yield from self._text.required(matcher, [{"type": "string"}])
            yield from self._data.required(expected.get("json"), ANYTHING)
            yield from self._schema(expected.get("schema"), negated=False)

    def _file(self, path: str, expected: Any) -> Iterator[Mistake]:
        yield from self._one_text(expected)
        if expected is not False and expected != {"exists": False}:
            return
        if re.search(r"\{\{|^~/|^\$\{?\w+\}?/|\\", path):
            fix = "Write a path from the top of the workspace, with `/` between folders."
            yield Mistake(f"`{path}` is taken letter for letter. {fix}", certain=True)
        elif re.search(r"\{.*,.*\}|\||^!", path):
            fix = "Give each path its own line; the wildcards are `*`, `?` and `**`."
            yield Mistake(f"`{path}` is taken as one name. {fix}", certain=True)
        elif re.search(r"^\.\*\w*\.|^\^|\$$|, ", path):
            yield Mistake(f"`{path}` is read as one glob, whose wildcards are `*`, `?` and `**`.")

    def _command(self, run: str | list[str], exit_code: Any, output: Any) -> Iterator[Mistake]:
        yield from self._text.required(output, [{"type": "string"}])
        unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", run) if isinstance(run, str) else ""
        if (exit_code != 0 or has_negative(output)) and (found := re.search(r"\S*[*$]\S*", unquoted)):
            yield Mistake(f"`{found[0]}` is not expanded, as there is no shell. Write `sh -c '…'`.")

    def _schema(self, schema: Any, *, negated: bool) -> Iterator[Mistake]:
        for key, rule in schema.items() if isinstance(schema, dict) else ():
            if key in _NAMED_SCHEMAS.split() and isinstance(rule, dict):
                rule = list(rule.values())
            elif key not in f"{_ONE_SCHEMA} {_SCHEMA_LISTS}".split():
                yield from self._keyword(str(key), rule, negated)
                continue
            for inner in rule if isinstance(rule, list) else [rule]:
                yield from self._schema(inner, negated=negated != (key == "not"))

    def _keyword(self, key: str, rule: Any, negated: bool) -> Iterator[Mistake]:
        if key not in _KEYWORDS and not key.startswith(("$", "x-")):
            fix = suggest(key, _KEYWORDS) or "A key of the value goes under `properties`."
            yield Mistake(f"`{key}` is no JSON Schema keyword, so it checks nothing. {fix}")
        elif key == "format":
            yield Mistake("`format` in a JSON Schema checks nothing. Use `pattern`.")
        elif negated and key == "required" and len(rule) > 1:
            yield Mistake(
                "`not: {required: [a, b]}` needs both at once. Write `properties: {a: false, b: false}`."
            )
        elif negated and key == "pattern":
            yield from self._text.regex(rule)
