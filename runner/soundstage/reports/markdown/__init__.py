"""The pull request comment and the job summary."""

from soundstage.reports.markdown.comment import render_breakdown, render_comment
from soundstage.reports.markdown.sheet import COMMENT_BYTES, JOB_SUMMARY_BYTES, Setting

__all__ = ["COMMENT_BYTES", "JOB_SUMMARY_BYTES", "Setting", "render_breakdown", "render_comment"]
