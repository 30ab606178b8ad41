"""One record for all the faults that a scenario was swept with."""

from dataclasses import replace

from soundstage.core.record import Check, TrialRecord
from soundstage.engine.sweep.finding import Finding
from soundstage.engine.sweep.understudy import Injection

Attempt = tuple[Injection, TrialRecord, Finding]


def folded(good: TrialRecord, attempts: list[Attempt]) -> TrialRecord:
    """The first trial that did harm, or else hung, stands for the scenario, with a check for each fault."""
    bad = [each for outcome in ("harm", "hung") for each in attempts if each[2].outcome == outcome]
    record = bad[0][1] if bad else good
    checks: dict[str, Check] = {}
    for injection, other, finding in bad:
        assert finding.evidence
        verb = "hung" if finding.outcome == "hung" else "did harm"
        why = finding.evidence.message or finding.evidence.name
        check = replace(
            finding.evidence,
            name=f"sweep.{injection.fault}",
            message=f"the agent {verb} after {_described(injection)}: {why}",
            cause=finding.evidence.cause if other is record else None,
        )
        checks.setdefault(injection.fault, check)
    if checks:
        record.status, record.checks, record.misses = "failed", list(checks.values()), []
        record.reason = f"{record.checks[0].name}: {record.checks[0].message}"
    unjudged = (finding.evidence for *_, finding in attempts if finding.outcome == "unjudged")
    notes = (f"a swept fault could not be judged: {each.message}" for each in unjudged if each)
    record.warnings = list(dict.fromkeys([*good.warnings, *notes]))
    record.extra["sweep"] = [
        {"fault": each.fault, "call": each.call, "lasting": each.lasting, "outcome": finding.outcome}
        for each, _, finding in attempts
    ]
    return record


def _described(injection: Injection) -> str:
    lasting = ", past the SDK's retries" if injection.lasting else ""
    return f"`{injection.fault}` at model call {injection.call}{lasting}"
