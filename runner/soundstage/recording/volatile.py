"""Finding the `replay.ignore` rules that would mend a miss."""

import re
from collections.abc import Sequence

from soundstage.recording.difference import Difference, fits
from soundstage.recording.keys import IGNORED

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"

# Rules apply in this order, and the later ones are the first to be dropped as needless.
_RULES = (
    r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    r"\b[0-9a-f]{32}\b",
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?",
    r"\d{4}-\d\d-\d\d",
    r"\b\d{1,4}[/.]\d\d?[/.]\d{2,4}\b",
    r"\b\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?",
    rf"{_MONTH} +\d\d?(?:st|nd|rd|th)?\b(?:,? \d{{4}})?",
    rf"\b\d\d?(?:st|nd|rd|th)? {_MONTH},? \d{{4}}",
    r"\b(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?\b",
    r"\b[12]\d{9}(?:\d{3}|\.\d+)?\b",
    r"(?:/tmp|/var/folders)/[\w./-]+",
    r"(?<![\w:/])(?:/[\w.@+-]+){2,}",
)


def mending_rules(found: Sequence[Difference]) -> tuple[str, ...]:
    """The fewest rules that hide all of these differences: none, unless each is a date, time, id or path."""
    if not all(isinstance(each.recorded, str) and isinstance(each.asked, str) for each in found):
        return ()
    if any(each.reordered or "model" in each.place for each in found) or not _mends(_RULES, found):
        return ()
    needed = list(_RULES)
    for rule in reversed(_RULES):
        if _mends(fewer := [each for each in needed if each != rule], found):
            needed = fewer
    return tuple(needed)


def _mends(rules: Sequence[str], found: Sequence[Difference]) -> bool:
    def masked(text: str) -> str:
        for rule in rules:
            text = re.sub(rule, IGNORED, text)
        return text

    return all(fits(masked(each.recorded), masked(each.asked)) for each in found)
