"""Every report of a run, written beside its records."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from soundstage.analysis.results import Results
from soundstage.analysis.summary import Summary
from soundstage.reports.html import html_chunks
from soundstage.reports.junit import junit_chunks
from soundstage.reports.markdown import render_comment
from soundstage.system.files import hand_to_owner, write_atomic, write_failure


def write_reports(
    out: Path,
    results: Results,
    summary: Summary,
    baseline: Results | None = None,
    *,
    report_only: bool = False,
) -> None:
    write_atomic(out / "summary.json", summary.as_json())
    _write_chunks(out / "junit.xml", junit_chunks(results, summary))
    write_atomic(out / "comment.md", render_comment(results, summary, baseline, report_only=report_only))
    _write_chunks(out / "report.html", html_chunks(results, summary, baseline))


def _write_chunks(path: Path, chunks: Iterable[str]) -> None:
    """Replace a file whole or not at all, without holding all of it in memory."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            file.writelines(chunks)
        hand_to_owner(partial)
        partial.replace(path)
    except OSError as error:
        raise write_failure(path, error) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
