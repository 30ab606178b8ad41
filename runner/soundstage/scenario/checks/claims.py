"""`claim`: calling out a reply that says all went well when the evidence says otherwise."""

from soundstage.core.record import Check
from soundstage.scenario.checks.trial import Failure, Trial
from soundstage.scenario.checks.wording import listing, show
from soundstage.scenario.matchers import matches


def check_claim(trial: Trial, checks: list[Check]) -> list[Check]:
    claim = trial.scenario.spec.claim
    contradicting = [check.name for check in checks if not check.passed]
    if claim is None or not contradicting or not trial.replies:
        return []

    def contradicted(trial: Trial) -> Failure | None:
        if not matches(claim, trial.reply):
            return None
        message = (
            f"The agent claims success, but the evidence contradicts it: {listing(contradicting)} failed."
        )
        return Failure("no claim of success", show(trial.reply), max(trial.replies), message)

    return [trial.check(("claim",), "reply", contradicted)]
