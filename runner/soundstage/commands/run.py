"""`run`: the deterministic and replay tiers, or a fault sweep over them."""

from collections.abc import Sequence
from importlib import import_module

from soundstage.core.plan import PlannedTrial
from soundstage.run.plan import make_plan
from soundstage.run.request import RunRequest
from soundstage.run.run import execute_run
from soundstage.trial.context import RunContext
from soundstage.trial.lane import Lane
from soundstage.trial.trial import TrialResult, run_trial


def run(request: RunRequest, context: RunContext, faults: Sequence[str] = ()) -> int:
    plan = make_plan(request, context)
    if any(each.tier == "replay" for each in plan.trials):
        import_module("soundstage.gateway.model.recorded")  # Once, and not in each forked runner.
    if request.command != "sweep":
        return execute_run(request, context, plan, run_and_explain)
    from soundstage.commands.sweep.sweep import Sweep

    return execute_run(request, context, plan, Sweep(faults))


async def run_and_explain(context: RunContext, lane: Lane, planned: PlannedTrial) -> TrialResult:
    result = await run_trial(context, lane, planned)
    if result.record.status == "stale":
        from soundstage.commands.stale import explain_stale

        await explain_stale(context, lane, planned, result)
    return result
