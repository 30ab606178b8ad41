"""One run, from its plan to the exit code."""

import gc
import io
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from soundstage.core.errors import Problem, SoundstageError
from soundstage.core.plan import Plan
from soundstage.reports.console import print_lines
from soundstage.reports.progress import Progress
from soundstage.reports.terminal import terminal_lines
from soundstage.reports.write import write_reports
from soundstage.results.read import Results, read_results
from soundstage.results.write import TrialWriter, claim_output, write_plan
from soundstage.run.budget import within_budget
from soundstage.run.request import RunRequest
from soundstage.run.resume import ResumeState
from soundstage.run.scheduler import Job, schedule
from soundstage.system.files import display_path
from soundstage.system.shutdown import STOP_SIGNALS
from soundstage.trial.context import RunContext
from soundstage.verdict.summary import summarize
from soundstage.verdict.trend import read_history
from soundstage.world.state.shared import forget_shared_files


def execute_run(request: RunRequest, context: RunContext, plan: Plan, job: Job) -> int:
    """Give each planned trial to `job`, store the records, write the reports, and return the exit code."""
    baseline, history = _read_baseline(request), _read_history(request)
    with claim(request.out, keep=request.resumed is not None):
        state = ResumeState.of(request, context)
        plan, todo = state.continued(plan) if state else (plan, plan.trials)
        if request.budget is not None:
            job = within_budget(job, request.budget, context, plan, state.finished() if state else ())
        if state:
            print_lines([state.reopen(request, plan, todo)])
        elif request.resume:
            print_lines([f"There is no run to resume in {display_path(request.out)}, so a new one starts."])
        progress = Progress(
            len(todo), stream=io.StringIO() if context.debugger else None, each_trial=plan.command == "record"
        )
        with _open_results(request.out, context, plan) as writer, progress:
            schedule(context, todo, job, writer, progress.advance, request.first)
        # The trials' state and bodies may be large, and reading their records takes as much again.
        forget_shared_files()
        gc.collect()
        return report(request.out, baseline=baseline, history=history, report_only=request.report_only)


def report(
    out: Path, *, baseline: Results | None = None, history: Sequence[Results] = (), report_only: bool = False
) -> int:
    """Compute the verdict from the records on disk, write every report, and return the exit code."""
    results = read_results([out], lone_shard=True)
    summary = summarize(results, baseline=baseline, history=history)
    write_reports(out, results, summary, baseline, report_only=report_only)
    print_lines(terminal_lines(results, summary, out=display_path(out), report_only=report_only))
    return 0 if summary.passed or report_only else 1


@contextmanager
def claim(out: Path, *, keep: bool = False) -> Iterator[None]:
    """Lock the results folder, and say where live results that were in it have gone."""
    with claim_output(out, keep=keep) as moved_to:
        if moved_to:
            print_lines(
                [f"The live results that were in {display_path(out)} are now in {display_path(moved_to)}."]
            )
        yield


@contextmanager
def _open_results(out: Path, context: RunContext, plan: Plan) -> Iterator[TrialWriter]:
    write_plan(out, plan)
    with TrialWriter(out, context.redactor, durable=context.may_go_live) as writer:
        yield writer
    for number in STOP_SIGNALS:  # A second Ctrl-C must not cost the reports.
        signal.signal(number, signal.SIG_IGN)
    if rescued := writer.rescue():
        print_lines([f"Trials that could not be written are in {rescued}. `report` can merge them in."])
    if context.stopped:
        plan.stopped = context.stopped
        write_plan(out, plan)


def _read_baseline(request: RunRequest) -> Results | None:
    if request.baseline is None:
        return None
    baseline = read_results([request.baseline])
    if request.resumed and baseline.plan == request.resumed:
        hint = "Give `--baseline` the folder that the earlier results were moved to."
        raise SoundstageError(Problem("is the run being resumed, not a baseline", baseline.name, hint=hint))
    return baseline


def _read_history(request: RunRequest) -> list[Results]:
    folder = request.history
    if folder is None or (not folder.exists() and request.out.is_relative_to(folder)):
        return []
    return [run for run in read_history(folder) if not (request.resumed and run.plan == request.resumed)]
