"""YAML as plain data, by the 1.2 core schema, built from the events of PyYAML's C parser."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from soundstage.core.errors import Problem, SoundstageError
from soundstage.system.files import display_path, read_text

MAX_YAML_BYTES = 16 * 2**20
MAX_DEPTH = 64
MAX_VALUES = 1_000_000
"""For a file, with its aliases written out."""

Parser: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<whole>[-+]?[0-9]{1,4000})|(?P<based>0o[0-7]{1,3000}|0x[0-9a-fA-F]{1,3000})"
    r"|(?P<real>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
)
_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_JSON_ESCAPE = re.compile(r"(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})|\\.")
_CORE_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES = {"int": int, "float": float, "bool": bool, "null": type(None)}
_TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"
_QUOTE_HINT = "Put text in quotes when it holds `: ` or ` #`, or starts with one of { [ * & ! % @ `."
_PASTED_SPACE = re.compile(r"^[ -]*\xa0|\w:\xa0", re.MULTILINE)
_RETYPE = "Type a plain space in its place."
_SYNTAX_HINTS = {
    "mapping values are not allowed": f"Check the indentation. {_QUOTE_HINT}",
    "did not find expected": f"Check the indentation, and that brackets and quotes are closed. {_QUOTE_HINT}",
    "could not find expected ':'": "A key needs `: ` after it, and text of several lines needs indenting.",
    "unknown escape character": "Use single quotes around text with backslashes, such as a regex.",
    "invalid Unicode character escape": "Write the character itself, or an escape such as \\U0001F600.",
    "unexpected end of stream": "Close the quote.",
    "cannot start any token": _QUOTE_HINT,
}


def read_yaml(path: Path) -> list[Any]:
    """The documents of a file. Empty ones, as after a last `---`, are left out."""
    return [document for _, document in read_numbered(path)]


def read_numbered(path: Path) -> list[tuple[int, Any]]:
    """The same documents, each with the line that it starts on."""
    text = read_yaml_text(path)
    try:
        return _Builder(text).documents()
    except _Refused as refusal:
        message, line, hint = refusal.args
        raise SoundstageError(Problem(message, display_path(path), line, hint)) from None
    except yaml.MarkedYAMLError as error:
        raise SoundstageError(_syntax_problem(error, text, path)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        hint = 'Remove it, or write it as an escape in double quotes, such as "\\x1b".'
        raise SoundstageError(Problem("holds a control character", display_path(path), line, hint)) from None


def read_yaml_text(path: Path) -> str:
    """A file's text. JSON is YAML too, but the parser cannot read its escape of an emoji."""
    text = read_text(path, MAX_YAML_BYTES)
    if _JSON_OBJECT.match(text):
        return _JSON_ESCAPE.sub(lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], text)
    return text


@lru_cache(maxsize=4096)
def plain_scalar(text: str) -> Any:
    """What a scalar with no quotes and no tag stands for."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-." or not (number := _NUMBER.fullmatch(text)):
        return text
    if number["whole"] or number["based"]:
        return int(text, 10 if number["whole"] else 0)
    return float(text if number["real"] else text.replace(".", ""))


def _syntax_problem(error: yaml.MarkedYAMLError, text: str, path: Path) -> Problem:
    if "maximum nesting depth" in str(error.problem):
        return Problem(
            _TOO_DEEP, display_path(path), error.problem_mark.line + 1 if error.problem_mark else 1
        )
    lines = text.rstrip("\n").split("\n")
    start = error.context_mark.line + 1 if error.context_mark else None
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    cause = error.problem or "unknown cause"
    if start and (line > len(lines) or "simple key" in (error.context or "")):
        line = start
    line = min(line, len(lines))
    hint = next((hint for words, hint in _SYNTAX_HINTS.items() if words in cause), None)
    if re.match(r" *\t", lines[line - 1]):
        cause, hint = "it is indented with a tab", "Indent with spaces."
    elif fence := next((number for number, each in enumerate(lines, 1) if each.startswith("```")), None):
        line, cause, hint = fence, "it holds a Markdown code fence", "Remove the lines with backticks."
    elif pasted := _PASTED_SPACE.search(text):
        line, cause, hint = text.count("\n", 0, pasted.start()) + 1, "it has a no-break space", _RETYPE
    elif error.context and start != line:
        cause += f" {error.context} from line {start}"
    return Problem(f"is not valid YAML: {cause}", display_path(path), line, hint)


class _Refused(Exception):
    def __init__(self, message: str, event: Any, hint: str | None = None) -> None:
        super().__init__(message, event.start_mark.line + 1, hint)


class _Builder:
    def __init__(self, text: str) -> None:
        self._next = Parser(text).get_event
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._values = 0
        self._deepest = 0

    def documents(self) -> list[tuple[int, Any]]:
        documents = []
        while (event := self._next()) is not None:
            if type(event) is yaml.DocumentStartEvent:
                self._anchors.clear()
                first = self._next()
                if (document := self._node(first, 0)) is not None:
                    documents.append((first.start_mark.line + 1, document))
        return documents

    def _node(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            value = _tagged(event) if event.tag else event.value if event.style else plain_scalar(event.value)
            size = 1 + len(event.value) // 64
            self._values += size
            if event.anchor:
                self._anchors[event.anchor] = (value, size, 0)
            return value
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.tag and event.tag not in ("!", f"{_CORE_TAG}map", f"{_CORE_TAG}seq"):
            raise _unknown_tag(event)
        values, deepest = self._values, self._deepest
        self._deepest = depth
        self._grow(event, 1, depth + 1)
        self._anchors.pop(event.anchor, None)
        value = (
            self._mapping(depth + 1, event.flow_style)
            if kind is yaml.MappingStartEvent
            else self._list(depth + 1)
        )
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - values, self._deepest - depth)
        if deepest > self._deepest:
            self._deepest = deepest
        return value

    def _grow(self, event: Any, values: int, depth: int) -> None:
        self._values += values
        if depth > self._deepest:
            self._deepest = depth
        if depth > MAX_DEPTH:
            raise _Refused(_TOO_DEEP, event)
        if self._values > MAX_VALUES:
            message = f"holds more than the limit of {MAX_VALUES:,} values, with its aliases written out"
            raise _Refused(message, event, "Keep large state in a JSON file, and name it with `$file`.")

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            hint = f"Define `&{event.anchor}` earlier in the same document, or put the text in quotes."
            raise _Refused(f"the alias `*{event.anchor}` has no complete anchor before it", event, hint)
        value, size, height = self._anchors[event.anchor]
        self._grow(event, size, depth + height)
        return value

    def _list(self, depth: int) -> list[Any]:
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._node(event, depth))
            if self._values > MAX_VALUES:
                self._grow(event, 0, depth)
        return items

    def _mapping(self, depth: int, in_braces: bool) -> dict[Any, Any]:
        mapping: dict[Any, Any] = {}
        merge = None
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._node(event, depth)
            if type(key) is not str and isinstance(key, dict | list):
                hint = 'Put a value that starts with `{{` in quotes: "{{ args.id }}".'
                raise _Refused("a list or a mapping cannot be a key", event, hint)
            if key in mapping:
                raise _Refused(f"the key `{key}` is given twice", event, "Remove or rename one of them.")
            mapping[key] = value = self._node(self._next(), depth)
            if type(key) is str and (value is None or not key.isascii()):
                _refuse_typo(key, event, in_braces)
            if key == "<<" and not getattr(event, "style", True):
                merge = event
            if self._values > MAX_VALUES:
                self._grow(event, 0, depth)
        return _merged(mapping, merge) if merge else mapping


def _refuse_typo(key: str, event: Any, in_braces: bool) -> None:
    """Refuse a missing or pasted space, which makes valid YAML that means something else."""
    if getattr(event, "style", True):
        return
    if _PASTED_SPACE.search(key) or key.endswith("\xa0"):
        raise _Refused(f"the key {key!r} has a no-break space", event, _RETYPE)
    if in_braces and ":" in key:
        raise _Refused(f"`{key}` is read as one key", event, "Put a space after the colon, or quote the key.")


def _merged(mapping: dict[Any, Any], event: Any) -> dict[Any, Any]:
    sources = mapping.pop("<<")
    merged: dict[Any, Any] = {}
    for source in sources if isinstance(sources, list) else [sources]:
        if not isinstance(source, dict):
            raise _Refused("`<<` takes a mapping or a list of mappings", event)
        merged |= {key: value for key, value in source.items() if key not in merged}
    return merged | mapping


def _tagged(event: Any) -> Any:
    name = event.tag.removeprefix(_CORE_TAG)
    if name in ("!", "str"):
        return event.value
    if name not in _TAGGED_TYPES:
        raise _unknown_tag(event)
    value = plain_scalar(event.value)
    if name == "float" and type(value) is int:
        value = float(str(value))
    if type(value) is not _TAGGED_TYPES[name]:
        raise _Refused(f"`{event.value}` does not fit the tag `!!{name}`", event)
    return value


def _unknown_tag(event: Any) -> _Refused:
    tag = event.tag.replace(_CORE_TAG, "!!")
    return _Refused(f"the tag `{tag}` is not supported", event, "Put text that starts with `!` in quotes.")
