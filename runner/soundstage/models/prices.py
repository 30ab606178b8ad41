"""What model calls cost."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from soundstage.core.conversation import Usage
from soundstage.core.transcript import ModelTurn
from soundstage.scenario.spec.prices import Price

_PRICE_LIST_NAMES = {"gemini": "google"}


class Prices:
    """US dollars, from the config's `prices:` or else `genai-prices`. An unknown price is None, never 0."""

    def __init__(self, overrides: Mapping[str, Price]) -> None:
        self._overrides = overrides

    def of(self, turn: ModelTurn) -> float | None:
        if not turn.usage.total_tokens:
            return 0.0 if turn.error or turn.status >= 400 else None
        return self.of_usage(turn.provider, turn.model, turn.usage)

    def total(self, turns: Iterable[ModelTurn]) -> float | None:
        costs = [self.of(turn) for turn in turns]
        return None if None in costs else sum(cost or 0.0 for cost in costs)

    def of_usage(self, provider: str, model: str, usage: Usage) -> float | None:
        if (price := self._override(provider, model)) is None:
            return _listed(provider, model, usage)
        cached = price.input if price.cached is None else price.cached
        fresh = usage.input_tokens - usage.cached_tokens
        return (fresh * price.input + usage.cached_tokens * cached + usage.output_tokens * price.output) / 1e6

    def _override(self, provider: str, model: str) -> Price | None:
        """Providers answer with a dated name, so `gpt-4o` also prices `gpt-4o-2024-08-06`."""
        undated = (
            model.rpartition("-20")[0] if model.rpartition("-20")[2].replace("-", "").isdigit() else model
        )
        names = (f"{provider}/{model}", model, f"{provider}/{undated}", undated)
        return next((self._overrides[name] for name in names if name in self._overrides), None)


def _listed(provider: str, model: str, usage: Usage) -> float | None:
    import genai_prices

    counted = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    for provider_id in (_PRICE_LIST_NAMES.get(provider, provider), None):
        with suppress(LookupError, ValueError):
            return float(genai_prices.calc_price(counted, model, provider_id=provider_id).total_price)
    return None
