"""Numbers, lists and long text as messages and reports write them."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def listed(names: Sequence[str], most: int = 5) -> str:
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def percent(rate: float) -> str:
    """To a tenth of a point, and never rounded to none or all."""
    value = min(max(rate * 100, 0.1), 99.9) if 0 < rate < 1 else rate * 100
    return f"{round(value, 1):g}%"


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
