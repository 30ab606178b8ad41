"""`report.html`: one file that needs no network."""

from soundstage.reports.html.document import html_chunks

__all__ = ["html_chunks"]
