"""The Python API. Its names are exported from `soundstage`."""

from soundstage.api.commands import audit, benchmark, check, record, run
from soundstage.api.results import CheckResult, RunResult, ScenarioInfo, read_results

__all__ = [
    "CheckResult",
    "RunResult",
    "ScenarioInfo",
    "audit",
    "benchmark",
    "check",
    "read_results",
    "record",
    "run",
]
