"""From votes to a score."""

from collections import Counter
from collections.abc import Sequence

from soundstage.core.record import Judgment, Vote
from soundstage.scenario.spec.judge import Criterion

VOTES = 3


def wants_another(scores: Sequence[int | None]) -> bool:
    """Whether to take one more vote after these. None stands for a vote that stayed invalid."""
    if scores.count(None) >= 2 and _majority(scores) is None:
        return False
    return len(scores) < VOTES or (len(scores) == VOTES and _majority(scores) is None)


def decide(criterion: Criterion, votes: Sequence[Vote]) -> Judgment:
    """The majority's score; of four that all differ, the lower median; and otherwise no score."""
    scores = sorted(vote.score for vote in votes if vote.score is not None)
    score = _majority(scores)
    consensus = score is not None
    if not consensus and len(scores) > VOTES:
        score = scores[1]
    lowest, highest = criterion.scale
    return Judgment(criterion.text, tuple(votes), score, (lowest, highest), criterion.pass_mark, consensus)


def _majority(scores: Sequence[int | None]) -> int | None:
    counts = Counter(score for score in scores if score is not None)
    return next((score for score, count in counts.items() if count > 1), None)
