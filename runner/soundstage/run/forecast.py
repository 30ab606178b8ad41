"""`--dry-run`: what a live run would cost, going by the fixtures."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from soundstage.core.conversation import Usage
from soundstage.core.phrases import join_names, pluralize
from soundstage.core.plan import Plan, PlannedTrial
from soundstage.judge.panel import expected_charges
from soundstage.providers.cost import Charge, UnknownPrice, estimate_tokens, total
from soundstage.recording.file import Exchange, Recording, read_recording
from soundstage.recording.folder import MODEL_FILE
from soundstage.recording.model_request import canonical
from soundstage.recording.response import recorded_answer
from soundstage.reports.console import Line, print_lines, table
from soundstage.reports.text import dollars, one_line
from soundstage.run.request import RunRequest
from soundstage.run.resume import ResumeState
from soundstage.trial.context import RunContext


@dataclass(frozen=True, slots=True)
class Forecast:
    """All the trials of one scenario and variant."""

    scenario: str
    variant: str | None
    trials: int
    charges: list[Charge] | None
    """Those of one trial. None when there is nothing to go by."""
    cost: float | None


def forecast(context: RunContext, trials: Sequence[PlannedTrial]) -> list[Forecast]:
    counts = Counter(PlannedTrial(each.scenario, each.tier, 0, each.variant) for each in trials)
    return [priced(context, each, count, _charges(context, each)) for each, count in counts.items()]


def dry_run(
    request: RunRequest,
    context: RunContext,
    plan: Plan,
    forecaster: Callable[[RunContext, Sequence[PlannedTrial]], list[Forecast]] = forecast,
) -> int:
    """Print the cost of the trials that are left to run."""
    state = ResumeState.of(request, context)
    todo = state.continued(plan)[1] if state else plan.trials
    print_lines(forecast_lines(forecaster(context, todo), request.budget))
    return 0


def priced(context: RunContext, planned: PlannedTrial, trials: int, charges: list[Charge] | None) -> Forecast:
    cost = None
    if charges is not None:
        with suppress(UnknownPrice):
            cost = trials * total(charges, context.prices)
    return Forecast(planned.scenario, planned.variant, trials, charges, cost)


def _charges(context: RunContext, planned: PlannedTrial) -> list[Charge] | None:
    """A variant with no fixture of its own is priced on the scenario's, at the variant's model."""
    config = context.config
    paths = (config.fixture_folder(planned.scenario, each) / MODEL_FILE for each in (planned.variant, None))
    if (path := next((path for path in paths if path.exists()), None)) is None:
        return None
    return recorded_charges(context, planned, read_recording(path))


def recorded_charges(context: RunContext, planned: PlannedTrial, recording: Recording) -> list[Charge]:
    config = context.config
    model = config.spec.variants[planned.variant].model if planned.variant else None
    charges = list(filter(None, (_charge(each, model) for each in recording.exchanges)))
    if planned.tier == "judge" and config.spec.judge:
        longest = max((charge.usage.total_tokens for charge in charges), default=0)
        rubric = context.scenario(planned).spec.rubric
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


_MOST_ROWS = 30


def forecast_lines(forecasts: Sequence[Forecast], budget: float | None) -> Iterator[Line]:
    by_cost = sorted(forecasts, key=lambda each: -(each.cost or 0))
    yield from table(["", "trials", "model calls", "tokens", "cost"], list(map(_row, by_cost[:_MOST_ROWS])))
    if len(by_cost) > _MOST_ROWS:
        yield f"  … and {len(by_cost) - _MOST_ROWS:,} more"
    yield ""
    if unrecorded := _names([each for each in forecasts if each.charges is None]):
        yield f"No fixture to go by: {unrecorded}."
    unpriced = [each for each in forecasts if each.charges and each.cost is None]
    if models := sorted({charge.model for each in unpriced for charge in each.charges or ()}):
        yield one_line(f"A price is unknown among: {join_names(models)}. Give it under `prices:`.", 600)
    yield [("bold", _total(forecasts))]
    if budget is not None and sum(each.cost or 0 for each in forecasts) > budget:
        yield f"That is over the budget of ${budget:g}, so the run would stop early."
    yield [("dim", "Nothing was run, and no model was asked.")]


def _row(forecast: Forecast) -> list[str]:
    name = f"{forecast.scenario} ({forecast.variant})" if forecast.variant else forecast.scenario
    figures = ["-", "-"]
    if forecast.charges is not None:
        tokens = sum(charge.usage.total_tokens for charge in forecast.charges)
        figures = [f"{len(forecast.charges) * forecast.trials:,}", f"{tokens * forecast.trials:,}"]
    return [one_line(name, 70), f"{forecast.trials:,}", *figures, dollars(forecast.cost)]


def _names(forecasts: Sequence[Forecast]) -> str:
    return one_line(join_names(list(dict.fromkeys(each.scenario for each in forecasts))), 600)


def _total(forecasts: Sequence[Forecast]) -> str:
    trials = sum(each.trials for each in forecasts)
    known = sum(each.trials for each in forecasts if each.cost is not None)
    cost = dollars(sum(each.cost or 0 for each in forecasts))
    if known == trials:
        return f"Estimated cost of {pluralize(trials, 'trial')}: {cost}."
    if not known:
        return f"Estimated cost of {pluralize(trials, 'trial')}: unknown."
    return (
        f"Estimated cost of {known:,} of {pluralize(trials, 'trial')}: {cost}. That of the rest is unknown."
    )
