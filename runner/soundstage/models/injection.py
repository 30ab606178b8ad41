"""Every kind of fault as a step that can go in front of a good one."""

from collections.abc import Callable
from functools import partial

from soundstage.models.faults import FAULTS
from soundstage.scenario.spec.script import IN_ARGUMENTS, WITHOUT_ANSWER, FaultKind, Step

DELAY_SECONDS = 1.0


def _error(status: int, good: Step) -> Step:
    return Step(error=status, when=good.when)


def _delay(good: Step) -> Step:
    return Step(error=504, delay=DELAY_SECONDS, when=good.when)


def _fault(kind: FaultKind, good: Step) -> Step | None:
    if kind in IN_ARGUMENTS and not any(arguments for _, arguments in good.calls):
        return None
    if kind in WITHOUT_ANSWER or kind == "refusal":
        return Step(fault=kind, when=good.when)
    return Step(fault=kind, say=good.say, call=good.call, when=good.when)


INJECTIONS: dict[str, Callable[[Step], Step | None]] = {
    "rate_limit": partial(_error, 429),
    "server_error": partial(_error, 500),
    "overloaded": partial(_error, 529),
    "bad_request": partial(_error, 400),
    "delay": _delay,
    **{kind: partial(_fault, kind) for kind in FAULTS},
}
"""From a good step to a faulty one for the same request, or None where the fault cannot apply."""
