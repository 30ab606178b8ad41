"""What a live trial was charged for, kept in a form that can be priced later."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from soundstage.core.conversation import Answer, ModelRequest, Usage
from soundstage.core.record import TrialRecord
from soundstage.core.transcript import ModelTurn
from soundstage.models.estimate import estimate_usage
from soundstage.models.prices import Prices


@dataclass(frozen=True, slots=True)
class Charge:
    provider: str
    model: str
    usage: Usage
    estimated: bool = False
    """The provider reported no usage. That is enough to hold a budget, but is never shown as a cost."""


class UnknownPrice(Exception):
    def __init__(self, model: str) -> None:
        super().__init__(f"`--budget` needs the price of `{model}`. Give it under `prices:`")


def charges_for(provider: str, model: str, request: ModelRequest, answer: Answer | ModelTurn) -> list[Charge]:
    """None for a call that was refused."""
    if answer.usage.total_tokens:
        return [Charge(provider, model, answer.usage)]
    if answer.error is not None and not (answer.text or answer.calls):
        return []
    return [Charge(provider, model, estimate_usage(request, answer.text, answer.calls), estimated=True)]


def total(charges: Iterable[Charge], prices: Prices) -> float:
    """Raises `UnknownPrice`."""
    dollars = 0.0
    for charge in charges:
        if (cost := prices.of_usage(charge.provider, charge.model, charge.usage)) is None:
            raise UnknownPrice(charge.model)
        dollars += cost
    return dollars


def bill(record: TrialRecord, charges: Sequence[Charge], prices: Prices) -> None:
    """Set a record's cost or, when that is unknown, keep its charges in it."""
    record.extra.pop("charges", None)
    try:
        record.cost = None if any(charge.estimated for charge in charges) else total(charges, prices)
    except UnknownPrice:
        record.cost = None
    if record.cost is None:
        record.extra["charges"] = [asdict(charge) for charge in charges]


def unbilled(record: TrialRecord) -> list[Charge]:
    return [Charge(**each | {"usage": Usage(**each["usage"])}) for each in record.extra.get("charges", [])]


def spent_on(record: TrialRecord, prices: Prices) -> float:
    """What a budget counts. Raises `UnknownPrice`."""
    return total(unbilled(record), prices) if record.cost is None else record.cost
