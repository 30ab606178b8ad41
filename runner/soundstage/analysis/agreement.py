"""How well two raters agree, such as a judge and the user's own labels."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from soundstage.analysis.estimates import Interval, wilson_interval


@dataclass(frozen=True, slots=True)
class Agreement:
    items: int
    agreed: int
    rate: float
    interval: Interval
    kappa: float | None
    """Cohen's kappa (1960). None when both raters gave one and the same label to everything."""
    disagreements: list[int]
    """The positions of the pairs that differ."""


def measure_agreement(pairs: Sequence[tuple[Hashable, Hashable]]) -> Agreement:
    """Each pair is the two raters' labels for one item. There must be at least one."""
    items = len(pairs)
    disagreements = [index for index, (first, second) in enumerate(pairs) if first != second]
    agreed = items - len(disagreements)
    firsts, seconds = Counter(pair[0] for pair in pairs), Counter(pair[1] for pair in pairs)
    by_chance = sum(count * seconds[label] for label, count in firsts.items())
    kappa = (agreed * items - by_chance) / (items**2 - by_chance) if by_chance < items**2 else None
    return Agreement(
        items, agreed, agreed / items, wilson_interval(agreed / items, items), kappa, disagreements
    )
