"""Keeping secrets out of everything that is written."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from operator import methodcaller
from typing import Any
from urllib.parse import quote, unquote

from soundstage.core.errors import ScenarioError
from soundstage.core.large_text import LARGE, digest, holds_any
from soundstage.system.patterns import substitute

REDACTED = "[REDACTED]"
"""Stands for a field that holds a credential, and for every secret in fixtures of format 1."""
ANY_MARK = re.compile(r"(\[REDACTED(?::[\w-]+)?\])")
MIN_SECRET_LENGTH = 8

_PASSING_KEPT = 256
_signs_of_large: dict[tuple[int, int], list[str]] = {}
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:KEY|PAT|PASS|AUTH|AUTHORIZATION|CREDENTIALS?|COOKIE|SIG|SIGNATURE|JWT|DSN)(?:_|$)"
    r"|(?:APIKEY|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE)(?:_|$)"
)
_ABOUT_A_SECRET = re.compile(
    r"_(?:FILE|PATH|DIR|SOCK|URL|URI|ENDPOINT|HOST|NAME|TYPE|MODE|METHOD|HEADER|ENABLED|LIMIT|USER|USERNAME)$"
    r"|(?:^|_)(?:PUBLIC|IDEMPOTENCY|CACHE|SORT|PARTITION|PAGE|NEXT|CONTINUATION)_|^GIT_CONFIG_KEY"
)
_ACCOUNT_HEADER = re.compile(r"organization|(?:openai|goog-user)-project|-org(?:-id)?$")
URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
# Stand-ins that people set where no secret is needed. Hiding them would mangle ordinary text.
_NOT_SECRET = {"password", "postgres", "changeme", "placeholder", "anything", "required", "disabled"}

# Each shape stands under the text that it must contain, which is far quicker to look for.
_SHAPES = {
    "sk-": r"sk-(?=[\w-]*[0-9A-Z])[\w-]{20,}",
    "k_live_": r"[sr]k_live_[A-Za-z0-9]{16,}",
    "k_test_": r"[sr]k_test_[A-Za-z0-9]{16,}",
    "gsk_": r"gsk_[A-Za-z0-9]{20,}",
    "xai-": r"xai-[A-Za-z0-9]{40,}",
    "hf_": r"hf_[A-Za-z0-9]{30,}",
    "AIza": r"AIza[\w-]{35}(?![\w-])",
    "ya29.": r"ya29\.[\w-]{20,}",
    **{f"gh{kind}_": rf"gh{kind}_[A-Za-z0-9]{{30,}}" for kind in "pousr"},
    "github_pat_": r"github_pat_\w{22,}",
    "glpat-": r"glpat-[\w-]{20,}",
    "npm_": r"npm_[A-Za-z0-9]{36}",
    "xox": r"xox[abeprs]-[A-Za-z0-9-]{10,}",
    **{kind: rf"{kind}[A-Z0-9]{{16}}(?![A-Za-z0-9+/])" for kind in ("AKIA", "ASIA")},
    ".eyJ": r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
    "PRIVATE KEY-": r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-[^-]+){0,8}-----END [A-Z ]*PRIVATE KEY-----",
}
_ENCODED_SIGNS = [sign.encode() for sign in _SHAPES]
# A shape starts a word, so that none is found inside base64, such as an image or a reasoning signature.
_WORD_START = r"(?:(?<![\w+-])(?<![A-Za-z0-9+]{12}/)|(?<=\\[nrt]))"


@lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    """Whether a variable, header, query parameter or field is named like a credential."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).upper()
    return bool(_SECRET_NAME.search(words)) and not _ABOUT_A_SECRET.search(words)


@lru_cache(maxsize=1024)
def _header_kind(name: str) -> str | None:
    """`cookie`, `set-cookie`, `account` or `credential`. None for a header with nothing to hide."""
    if (name := name.lower()) in ("cookie", "set-cookie"):
        return name
    if _ACCOUNT_HEADER.search(name):
        return "account"
    is_credential = is_secret_name(name) and "ratelimit" not in name and not name.startswith("sec-")
    return "credential" if is_credential else None


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value with `change` applied to each string and key."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {map_text(key, change): map_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_text(item, change) for item in value]
    return value


@lru_cache(maxsize=1024)
def spellings(text: str) -> frozenset[str]:
    """`text` as it stands in plain text, in a JSON string and in a URL."""
    escaped = (json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
    quoted = (quote(text, safe=safe, errors="surrogatepass") for safe in ("/", ""))
    return frozenset((text, *escaped, *quoted))


def replace_secrets(text: str, stand_in: Callable[[str], str]) -> str:
    """`text` with a stand-in for each thing in it that has the shape of a well-known credential."""
    for sign in _signs_in(text):
        text = _shape(sign).sub(lambda found: stand_in(found[0]), text)
    return text


def _signs_in(text: str) -> list[str]:
    """The keys of `_SHAPES` that a text holds. A large body comes by many times, and is scanned once."""
    if len(text) < LARGE:
        return [sign for sign in _SHAPES if sign in text]
    if (name := (len(text), hash(text))) not in _signs_of_large:
        _signs_of_large[name] = [sign for sign in _SHAPES if holds_any(text, [sign])]
    return _signs_of_large[name]


class Redactor:
    """Replaces each secret with a mark of its own: its variable's name, or else a short digest."""

    def __init__(self, secrets: Iterable[str] = (), patterns: Sequence[str] = ()) -> None:
        self._added: dict[str, str] = {}
        """Each secret with its mark, like `_passing`."""
        self._passing: dict[str, str] = {}
        self._patterns = tuple(patterns)
        for secret in secrets:
            self.add(secret)

    @classmethod
    def from_environment(cls, environ: Mapping[str, str], patterns: Sequence[str] = ()) -> "Redactor":
        redactor = cls(patterns=patterns)
        for name, value in sorted(environ.items()):
            if is_secret_name(name) and not (value.startswith(("/", "./")) and os.path.exists(value)):
                redactor.add(value, name)
            for password in URL_PASSWORD.findall(value):
                redactor.add(unquote(password), f"{name}-password")
        return redactor

    def add(self, secret: str, name: str | None = None) -> None:
        """Hide this value from now on, unless it is so short that ordinary text would hold it."""
        self._keep(secret, self._added, name)

    def add_headers(self, headers: Iterable[tuple[str, str]]) -> None:
        """Hide the credentials, cookies and account ids that these HTTP headers carry."""
        for name, value in headers:
            if (kind := _header_kind(name)) is None:
                continue
            if kind == "account":
                self._add_passing(value)
            elif kind != "credential":
                for cookie in value.split(";")[: 1 if kind == "set-cookie" else None]:
                    self._add_passing(cookie.split("=", 1)[-1].strip('" '))
            elif not value.startswith("AWS4-"):  # Each request has a signature of its own.
                self.add(value.strip().rpartition(" ")[2])

    def _add_passing(self, value: str) -> None:
        """A cookie or an account name can be a plain word, and each response may bring a new one."""
        if not value.isalpha() or len(value) >= 20:
            self._keep(value, self._passing)
            if len(self._passing) > _PASSING_KEPT:
                del self._passing[next(iter(self._passing))]

    def _keep(self, secret: str, kept: dict[str, str], name: str | None = None) -> None:
        secret = secret.strip()
        if secret in kept:
            kept[secret] = kept.pop(secret)
        elif (
            len(secret) >= MIN_SECRET_LENGTH
            and secret.lower() not in _NOT_SECRET
            and not ANY_MARK.fullmatch(secret)
        ):
            kept[secret] = _mark(name) if name else _key_mark(secret)
            vars(self).pop("_secrets", None)

    @cached_property
    def _secrets(self) -> dict[str, str]:
        """Each spelling of each secret, with the secret. Longest first, since one may lie inside another."""
        every = {each: secret for secret in self._passing | self._added for each in spellings(secret)}
        return dict(sorted(every.items(), key=lambda pair: (-len(pair[0]), pair[0])))

    def text(self, text: str, found: Callable[[str, str], None] = lambda _mark, _secret: None) -> str:
        """Text with no secret in it. `found` is told each mark and what it hides."""

        def hide(mark_of: Callable[[str], str], secret: str) -> str:
            found(mark := mark_of(secret), secret)
            return mark

        if len(text) >= MIN_SECRET_LENGTH:
            for spelling, secret in self._secrets.items():
                if spelling in text:
                    mark = hide(self._mark_of, secret)
                    text = _between_marks(text, methodcaller("replace", spelling, mark))
            text = replace_secrets(text, partial(hide, _key_mark))
        try:
            for pattern in self._patterns:
                text = _between_marks(text, partial(substitute, pattern, partial(hide, _value_mark)))
        except ScenarioError:
            return "[hidden, because a `redact` pattern took too long on this text]"
        return text

    def _mark_of(self, secret: str) -> str:
        return self._added.get(secret) or self._passing.get(secret) or _key_mark(secret)

    def value(self, value: Any) -> Any:
        """A copy of a JSON value with no secret in it."""
        return map_text(value, self.text)

    def suspects(self, text: str) -> bool:
        """Whether a text could hold a secret. False is certain."""
        return bool(self._patterns) or holds_any(text, self._secrets) or bool(_signs_in(text))

    def suspects_json(self, encoded: bytes) -> bool:
        """The same for JSON in UTF-8, which need not be decoded for it."""
        secrets = (each.encode("utf-8", "surrogatepass") for each in self._secrets)
        return bool(self._patterns) or holds_any(encoded, (*secrets, *_ENCODED_SIGNS))


def may_hide(mark: str, text: str) -> bool:
    """Whether a mark could stand for this text.

    A credential differs from one machine to the next. What a `redact` pattern hides does not.
    """
    return not mark.startswith("[REDACTED:value-") or mark in (text, _value_mark(text))


def _mark(name: str) -> str:
    return "[REDACTED:" + re.sub(r"[^\w-]", "_", name) + "]"


def _key_mark(secret: str) -> str:
    """The digest's start is enough to tell values apart, and too little to identify one."""
    return _mark(f"key-{digest(secret)[:4]}")


def _value_mark(secret: str) -> str:
    return _mark(f"value-{digest(secret)[:6]}")


def _between_marks(text: str, change: Callable[[str], str]) -> str:
    parts = ANY_MARK.split(text)
    parts[::2] = map(change, parts[::2])
    return "".join(parts)


@lru_cache
def _shape(sign: str) -> re.Pattern[str]:
    """The shape's first letters come before the look behind them, which lets `re` skip to where they are."""
    if sign == "PRIVATE KEY-":
        return re.compile(_SHAPES[sign], re.ASCII)
    _, start, rest = re.split(r"^((?:\[sr\])?[\w-]+)", _SHAPES[sign])
    return re.compile(f"{start}(?<={_WORD_START}{start}){rest}", re.ASCII)
