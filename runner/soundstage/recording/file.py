"""Reads and writes `model.json` and `http-NAME.json`, and has the checks that all fixture files share."""

import json
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import repeat
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from soundstage.core.errors import Problem, SoundstageError, suggest
from soundstage.core.large_text import digest
from soundstage.recording.conflict import read_fixture_text
from soundstage.recording.long_text import TEXT_KEY, TextJoiner, TextSplitter
from soundstage.recording.prompt_size import Echoes, TokenTable
from soundstage.recording.shared_prefixes import Packer, Unpacker
from soundstage.recording.stand_ins import with_marks, with_stand_ins
from soundstage.system.files import display_path
from soundstage.wire.values import Json, is_deeper

FIXTURE_FORMAT = 2
MAX_DEPTH = 150

_WIDTH = 110
_EVENT_WIDTH = 450
_line = json.JSONEncoder(ensure_ascii=False).encode


def damaged(path: Path, cause: str, line: int | None = None) -> SoundstageError:
    hint = "Restore it from git, or record it again."
    return SoundstageError(Problem(f"is damaged: {cause}", display_path(path), line, hint))


def check_format(header: Any, path: Path) -> None:
    """Refuse a file whose opening object is not that of a fixture that this version can read."""
    found = header.get("format") if isinstance(header, dict) else None
    if type(found) is not int or found < 1:
        raise damaged(path, "it does not say which `format` it has")
    if found > FIXTURE_FORMAT:
        message = (
            f"is in format {found}, which is newer than this Soundstage can read (format {FIXTURE_FORMAT})"
        )
        raise SoundstageError(Problem(message, display_path(path), hint="Upgrade Soundstage."))


@dataclass(frozen=True, slots=True)
class Exchange:
    request: Json
    response: Json

    @property
    def abandoned(self) -> bool:
        """The agent gave up before any answer came, so on replay it need not ask at all."""
        return self.response == {"ending": "open"}


@dataclass(frozen=True, slots=True)
class Recording:
    recorded_from: list[Json]
    attempts: int
    exchanges: list[Exchange]
    call_order: dict[str, list[int]] = field(default_factory=dict)
    end_state: Json | None = None
    """It is only read here. `header.py` writes it, once the recording has replayed."""
    file_hash: str = field(default="", compare=False)
    """Of the text that it was read from."""

    def as_text(self) -> str:
        packer, echoes, texts, tokens = Packer(), Echoes(), TextSplitter(), TokenTable()
        exchanges = []
        for number, exchange in enumerate(self.exchanges, 1):
            request, response = with_marks(exchange.request), with_marks(exchange.response)
            if "provider" in request:
                echoes.take(request, response)
                response = tokens.take(number, response)
            if isinstance(request.get("json"), dict):
                request = request | {"json": packer.pack(number, request["json"])}
            stored = {"exchange": number, "request": request, "response": response}
            exchanges.append(texts.split(number, stored))
        rows = tokens.rows()
        header = {"format": FIXTURE_FORMAT, "recorded_from": self.recorded_from, "attempts": self.attempts}
        header |= {"call_order": self.call_order} if self.call_order else {}
        return format_json(header | {"exchanges": exchanges} | ({"tokens": rows} if rows else {})) + "\n"


def read_recording(path: Path) -> Recording:
    text = read_fixture_text(path)
    if not text.strip():
        raise damaged(path, "it is empty")
    try:
        texts, tokens = TextJoiner(), TokenTable()
        hook = (lambda each: texts.join(tokens.note(each))) if TEXT_KEY in text else tokens.note
        document = json.loads(with_stand_ins(text), object_hook=hook)
        check_format(document, path)
        _File.check(document, "the file")
        if text.count("{") + text.count("[") > MAX_DEPTH and is_deeper(document, MAX_DEPTH):
            raise RecursionError
        for origin in document["recorded_from"]:
            _Origin.check(origin, "`recorded_from`")
        tokens.put_back(document.get("tokens", {}))
        unpacker, echoes = Unpacker(), Echoes()
        exchanges = [
            _exchange(each, position, unpacker) for position, each in enumerate(document["exchanges"], 1)
        ]
        for each in exchanges:
            echoes.put_back(each.request, each.response)
    except json.JSONDecodeError as error:
        raise damaged(path, f"it is not valid JSON ({error.msg.removesuffix(' at')})", error.lineno) from None
    except RecursionError:
        raise damaged(path, f"it is nested more than {MAX_DEPTH} deep") from None
    except ValueError as error:
        raise damaged(path, str(error)) from None
    order, state = document.get("call_order", {}), document.get("end_state")
    return Recording(
        document["recorded_from"], document["attempts"], exchanges, order, state, digest(text)[:16]
    )


def _exchange(stored: Any, position: int, unpacker: Unpacker) -> Exchange:
    _Exchange.check(stored, f"exchange {position}")
    number, request, response = stored["exchange"], stored["request"], stored["response"]
    _Request.check(request, f"the request of exchange {number}")
    (_UnfinishedResponse if "ending" in response else _Response).check(
        response, f"the response of exchange {number}"
    )
    if isinstance(request.get("json"), dict):
        request["json"] = unpacker.unpack(number, request["json"])
    return Exchange(request, response)


class _Schema(BaseModel):
    """One object of the file. It is only checked: replay uses the parsed JSON, in which absent keys count."""

    model_config = ConfigDict(strict=True, extra="forbid", defer_build=True)

    @classmethod
    def check(cls, value: Any, what: str) -> None:
        """Raise `ValueError` with the first problem. A misspelt key comes before the key that it hides."""
        try:
            cls.model_validate(value)
        except ValidationError as error:
            first = min(error.errors(), key=lambda each: each["type"] == "missing")
            raise ValueError(cls._describe(first["type"], first["loc"], what)) from None

    @classmethod
    def _describe(cls, kind: str, location: tuple[int | str, ...], what: str) -> str:
        if not location:
            return f"{what} is not an object"
        name, nested = str(location[0]), len(location) > 1
        if kind == "missing":
            return f"{what} has no `{name}`"
        if kind == "extra_forbidden" and not nested:
            known = [spec.alias or each for each, spec in cls.model_fields.items()]
            return f"{what} has an unknown key `{name}`. {suggest(name, known) or ''}".rstrip(". ")
        wrong_type = kind.endswith("_type") and not nested
        return f"`{name}` in {what} {'has the wrong type' if wrong_type else 'is not valid'}"


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("not printable")
    return text


_HeaderText = Annotated[str, AfterValidator(_printable)]
TimeText = Annotated[str, AfterValidator(datetime.fromisoformat)]
_Status = Annotated[int, Field(ge=100, le=999)]
_Base64 = Annotated[str, AfterValidator(lambda text: b64decode(text, validate=True))]


class _File(_Schema):
    format: int
    now: TimeText = ""
    seed: str = ""
    recorded_from: list[Any]
    attempts: int
    call_order: dict[str, list[int]] = Field(default_factory=dict)
    requests_hash: str = ""
    end_state: Json = Field(default_factory=dict)
    exchanges: list[Any]
    tokens: dict[str, list[list[int]]] = Field(default_factory=dict)


class _Origin(_Schema):
    provider: str = ""
    host: str = ""
    model: str = ""


class _Exchange(_Schema):
    exchange: int
    request: Json
    response: Json


class _Request(_Schema):
    method: str
    path: str
    provider: str = ""
    query: Json = Field(default_factory=dict)
    body: Any = Field(None, alias="json")
    form: Json = Field(default_factory=dict)
    parts: Json = Field(default_factory=dict)
    text: str = ""
    sha256: str = ""


class _Event(_Schema):
    event: str = ""
    id: str = ""
    retry: str = ""
    comment: str = ""
    data: Any = None
    text: str = ""


class _Style(_Schema):
    spaced: bool = False
    indent: str = ""
    ascii: bool = True
    end: str = ""


class _Response(_Schema):
    status: _Status
    headers: dict[_HeaderText, _HeaderText] = Field(default_factory=dict)
    body: Any = Field(None, alias="json")
    style: _Style = Field(default_factory=_Style)
    text: str = ""
    base64: _Base64 = ""
    events: list[_Event] = Field(default_factory=list)
    lines: list[Any] = Field(default_factory=list)
    newline: str = ""
    unfinished: str = ""
    ending: Literal["open", "aborted"] = "open"


class _UnfinishedResponse(_Response):
    status: _Status = 200


def format_json(value: Any, indent: str = "", label: str = "", width: int = _WIDTH) -> str:
    """Format JSON for review: indented, with short values, vectors and stream events on one line each."""
    return "".join(_pieces(value, indent, label, width))


def _pieces(value: Any, indent: str, label: str, width: int) -> Iterator[str]:
    room = width - len(indent) - len(label)
    is_whole = not value or not isinstance(value, dict | list) or _is_vector(value)
    if is_whole or (_room_left(value, room) >= 0 and len(_line(value)) <= room):
        yield _line(value)
        return
    inner, ends = indent + "  ", "{}" if isinstance(value, dict) else "[]"
    room = _EVENT_WIDTH if ends == "[]" and label in ('"events": ', '"lines": ') else _WIDTH
    labels = (f"{_line(name)}: " for name in value) if isinstance(value, dict) else repeat("")
    before = f"{ends[0]}\n{inner}"
    for name, item in zip(labels, value.values() if isinstance(value, dict) else value, strict=False):
        yield before + name
        yield from _pieces(item, inner, name, room)
        before = f",\n{inner}"
    yield f"\n{indent}{ends[1]}"


def _room_left(value: Any, room: int) -> int:
    """At most how much of a line a value leaves. It stops below zero, so a large value costs nothing."""
    if not isinstance(value, dict | list):
        return room - (len(value) if isinstance(value, str) else 1)
    for item in value.values() if isinstance(value, dict) else value:
        if (room := _room_left(item, room - 1)) < 0:
            break
    return room


def _is_vector(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, int | float) for item in value)
