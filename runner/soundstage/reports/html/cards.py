"""The cards above and below the page's grid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from soundstage.analysis.phrases import counted, listed
from soundstage.analysis.results import Results
from soundstage.analysis.summary import Summary
from soundstage.core.record import Status
from soundstage.reports import overview, wording
from soundstage.reports.commands import record_command
from soundstage.reports.comparison import comparison_lines, experiment_lines
from soundstage.reports.overview import Table
from soundstage.reports.text import clip

_MOST_STALE = 4
_MOST_ROWS = 500
_REQUIREMENT_TONES: dict[str, Status] = {"broken": "failed", "untested": "stale", "held": "passed"}


@dataclass(frozen=True, slots=True)
class Card:
    title: str
    badge: tuple[Status, str] | None = None
    lines: Sequence[str] = ()
    difference: Sequence[str] = ()
    command: str | None = None
    table: Table | None = None
    tones: Sequence[Status] = ()
    """The colour of each row's first cell, which is then a badge."""
    searches: Sequence[str] = ()
    """What each row's second cell searches the grid for."""
    wide: bool = False


def findings(results: Results, summary: Summary) -> list[Card]:
    return [*_stale(results, summary), *_comparisons(summary)]


def details(results: Results, summary: Summary) -> list[Card]:
    cards = [*_causes(summary), *_tables(summary), *_requirements(summary), *_unreached(summary)]
    notes = [*overview.notes(summary), *(f"Warning: {each}" for each in overview.warnings(results))]
    return cards + ([Card("Notes", lines=notes[:_MOST_ROWS])] if notes else [])


def _stale(results: Results, summary: Summary) -> Iterator[Card]:
    keys = [trial.key for trial in results.trials if trial.status == "stale"]
    for cause in [cause for cause in summary.causes if cause.status == "stale"][:_MOST_STALE]:
        misses = results.record(cause.example).misses
        rule = wording.ignore_advice(misses[0]) if misses else None
        names = set(cause.scenarios)
        yield Card(
            wording.miss_title(misses[0]) if misses else cause.title,
            badge=("stale", f"{cause.trials:,} stale"),
            lines=[listed(cause.scenarios), *([rule] if rule else [])],
            difference=cause.detail,
            command=record_command([key for key in keys if key[0] in names], results.plan, from_top=True),
        )


def _comparisons(summary: Summary) -> Iterator[Card]:
    if not (summary.comparison or summary.experiments or any(g.statistical for g in summary.groups)):
        return
    badges: dict[str, Status] = {"regression": "failed", "improvement": "passed", "no_regression": "passed"}
    outcome = summary.comparison.outcome if summary.comparison else "no_baseline"
    badge = (badges.get(outcome, "stale"), outcome.replace("_", " "))
    yield Card("Against the baseline", badge, comparison_lines(summary.comparison))
    for experiment in summary.experiments:
        yield Card("Which variant is enough", lines=experiment_lines(experiment))


def _causes(summary: Summary) -> Iterator[Card]:
    if causes := summary.causes[:_MOST_ROWS]:
        rows = [[x.status, clip(x.title, 300), listed(x.scenarios, 3), f"{x.trials:,}"] for x in causes]
        table = Table(["", "cause", "scenarios", "trials"], rows, words=3)
        yield Card("Causes", table=table, tones=[cause.status for cause in causes], wide=True)


def _tables(summary: Summary) -> Iterator[Card]:
    if groups := overview.live_groups(summary):
        yield Card("Rates by kind of check", table=overview.rate_table(groups), wide=True)
        if spending := overview.spending_table(groups):
            yield Card("Cost and speed", table=spending, wide=True)


def _requirements(summary: Summary) -> Iterator[Card]:
    order = list(_REQUIREMENT_TONES)
    if ordered := sorted(summary.requirements, key=lambda each: order.index(each.status)):
        rows = [[x.status, x.id, x.text, listed(x.broken_by or x.scenarios, 3) or "none"] for x in ordered]
        held = sum(each.status == "held" for each in ordered)
        yield Card(
            "Requirements",
            badge=(_REQUIREMENT_TONES[ordered[0].status], f"{held:,} of {len(ordered):,} held"),
            table=Table(["", "id", "requirement", "scenarios"], rows, words=4),
            tones=[_REQUIREMENT_TONES[each.status] for each in ordered],
            searches=[each.id if each.scenarios else "" for each in ordered],
            wide=True,
        )


def _unreached(summary: Summary) -> Iterator[Card]:
    if summary.unreached:
        rows = [[overview.unreached_name(x), listed(x.scenarios, 2)] for x in summary.unreached[:_MOST_ROWS]]
        badge: tuple[Status, str] = ("skipped", counted(len(summary.unreached), "tool"))
        yield Card("No trial reached", badge, table=Table(["tool", "declared by"], rows, words=2))
