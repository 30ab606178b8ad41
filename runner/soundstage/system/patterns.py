"""Users' regular expressions, run under a time limit."""

from functools import lru_cache
from typing import TYPE_CHECKING

from soundstage.core.errors import ScenarioError

if TYPE_CHECKING:
    import regex

MAX_SECONDS = 2.0


@lru_cache(maxsize=512)
def compiled(pattern: str) -> "regex.Pattern[str]":
    """Raises `ValueError` for a pattern that is not valid."""
    import regex

    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"`{pattern}` is not a valid regular expression: {error}") from None


def substitute(pattern: str, mark: str, text: str) -> str:
    """`text` with `mark` in place of each match that is not empty."""
    try:
        return compiled(pattern).sub(lambda found: mark if found[0] else "", text, timeout=MAX_SECONDS)
    except TimeoutError:
        raise ScenarioError(f"the regular expression `{pattern}` ran for over {MAX_SECONDS:g} s") from None


def search(pattern: str, text: str) -> bool:
    """Whether the pattern occurs anywhere in `text`."""
    try:
        return compiled(pattern).search(text, timeout=MAX_SECONDS) is not None
    except ValueError as error:
        raise ScenarioError(str(error)) from None
    except TimeoutError:
        raise ScenarioError(f"the regular expression `{pattern}` ran for over {MAX_SECONDS:g} s") from None
