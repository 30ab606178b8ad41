"""Every report of a run, written beside its records."""

from pathlib import Path

from soundstage.analysis.results import Results
from soundstage.analysis.summary import Summary
from soundstage.reports.html import html_chunks
from soundstage.reports.junit import junit_chunks
from soundstage.reports.markdown import render_comment
from soundstage.system.files import write_atomic


def write_reports(
    out: Path,
    results: Results,
    summary: Summary,
    baseline: Results | None = None,
    *,
    report_only: bool = False,
) -> None:
    write_atomic(out / "summary.json", summary.as_json())
    write_atomic(out / "junit.xml", junit_chunks(results, summary))
    write_atomic(out / "comment.md", render_comment(results, summary, baseline, report_only=report_only))
    write_atomic(out / "report.html", html_chunks(results, summary, baseline))
