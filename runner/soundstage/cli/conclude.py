"""How every command that leaves results ends: the verdict, the reports and the exit code."""

from collections.abc import Sequence
from pathlib import Path

from soundstage.analysis.results import Results, read_results
from soundstage.analysis.summary import summarize
from soundstage.reports.console import print_lines
from soundstage.reports.terminal import terminal_lines
from soundstage.reports.write import write_reports
from soundstage.system.files import shown


def conclude(
    out: Path, *, baseline: Results | None = None, history: Sequence[Results] = (), report_only: bool = False
) -> int:
    results = read_results([out], lone_shard=True)
    summary = summarize(results, baseline=baseline, history=history)
    write_reports(out, results, summary, baseline, report_only=report_only)
    print_lines(terminal_lines(results, summary, out=shown(out), report_only=report_only))
    return 0 if summary.passed or report_only else 1
