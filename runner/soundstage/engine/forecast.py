"""What a live run would cost, going by the fixtures."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from soundstage.core.conversation import Usage
from soundstage.core.plan import PlannedTrial
from soundstage.engine.run import Run
from soundstage.judge.panel import expected_charges
from soundstage.models.canonical import canonical
from soundstage.models.charges import Charge, UnknownPrice, total
from soundstage.models.estimate import estimate_tokens
from soundstage.models.fixture import recorded_answer
from soundstage.models.prices import Prices
from soundstage.recording.file import Exchange, read_recording
from soundstage.recording.folder import MODEL_FILE


@dataclass(frozen=True, slots=True)
class Forecast:
    """All the trials of one scenario and variant."""

    scenario: str
    variant: str | None
    trials: int
    charges: list[Charge] | None
    """Those of one trial. None when there is nothing to go by."""
    cost: float | None


def forecast(run: Run, trials: Sequence[PlannedTrial]) -> list[Forecast]:
    counts = Counter(PlannedTrial(each.scenario, each.tier, 0, each.variant) for each in trials)
    return [priced(run, each, count, _charges(run, each)) for each, count in counts.items()]


def priced(run: Run, planned: PlannedTrial, trials: int, charges: list[Charge] | None) -> Forecast:
    cost = None
    if charges is not None:
        with suppress(UnknownPrice):
            cost = trials * total(charges, Prices(run.config.spec.prices))
    return Forecast(planned.scenario, planned.variant, trials, charges, cost)


def _charges(run: Run, planned: PlannedTrial) -> list[Charge] | None:
    """A variant with no fixture of its own is priced on the scenario's, at the variant's model."""
    config = run.config
    paths = (config.fixture_folder(planned.scenario, each) / MODEL_FILE for each in (planned.variant, None))
    if (path := next((path for path in paths if path.exists()), None)) is None:
        return None
    model = config.spec.variants[planned.variant].model if planned.variant else None
    charges = list(filter(None, (_charge(each, model) for each in read_recording(path).exchanges)))
    if planned.tier == "judge" and config.spec.judge:
        longest = max((charge.usage.total_tokens for charge in charges), default=0)
        rubric = run.suite.entries[planned.scenario].open().spec.rubric
        charges += expected_charges(config.spec.judge, rubric, longest)
    return charges


def _charge(exchange: Exchange, model: str | None) -> Charge | None:
    answer = recorded_answer(exchange)
    if answer is None or answer.error is not None:
        return None
    request = canonical(exchange.request)
    usage = answer.usage
    if not usage.total_tokens:
        said = len(answer.text) + sum(len(str(call.arguments)) for call in answer.calls)
        usage = Usage(estimate_tokens(len(str(request))), estimate_tokens(said))
    return Charge(exchange.request["provider"], model or request["model"] or answer.model, usage)
