"""What `--dry-run` prints."""

from collections.abc import Iterator, Sequence

from soundstage.core.phrases import counted, listed
from soundstage.engine.forecast import Forecast
from soundstage.reports.console import Line, table
from soundstage.reports.text import dollars, one_line

_MOST_ROWS = 30


def forecast_lines(forecasts: Sequence[Forecast], budget: float | None) -> Iterator[Line]:
    dearest = sorted(forecasts, key=lambda each: -(each.cost or 0))
    yield from table(["", "trials", "model calls", "tokens", "cost"], list(map(_row, dearest[:_MOST_ROWS])))
    if len(dearest) > _MOST_ROWS:
        yield f"  … and {len(dearest) - _MOST_ROWS:,} more"
    yield ""
    if unrecorded := _names([each for each in forecasts if each.charges is None]):
        yield f"No fixture to go by: {unrecorded}."
    unpriced = [each for each in forecasts if each.charges and each.cost is None]
    if models := sorted({charge.model for each in unpriced for charge in each.charges or ()}):
        yield one_line(f"A price is unknown among: {listed(models)}. Give it under `prices:`.", 600)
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
    return one_line(listed(list(dict.fromkeys(each.scenario for each in forecasts))), 600)


def _total(forecasts: Sequence[Forecast]) -> str:
    trials = sum(each.trials for each in forecasts)
    known = sum(each.trials for each in forecasts if each.cost is not None)
    cost = dollars(sum(each.cost or 0 for each in forecasts))
    if known == trials:
        return f"Estimated cost of {counted(trials, 'trial')}: {cost}."
    if not known:
        return f"Estimated cost of {counted(trials, 'trial')}: unknown."
    return f"Estimated cost of {known:,} of {counted(trials, 'trial')}: {cost}. That of the rest is unknown."
