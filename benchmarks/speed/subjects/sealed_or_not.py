"""Soundstage, with sealing switched off for each scenario whose name ends in `unsealed`.

Its agent has no start-up hooks, proxy variables, hosts, clock or order of calls. Trials of both kinds
alternate in one run, so the machine's drift hits them alike. Their seconds go to `seconds.json`.
"""

import json
import time
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

from soundstage.cli.main import main

SEALING: dict[str, Any] = {
    "agents.environment.with_hooks": dict,
    "agents.network.AgentNetwork.variables": {},
    "agents.network.AgentNetwork.fits": lambda *_: True,
    "agents.clock.AgentClock.begin": lambda _: None,
    "agents.clock.AgentClock.needs_restart": lambda _: False,
    "trial.trial.set_clock": lambda *_: None,
    "trial.services._hosts": lambda *_: None,
    "trial.services.CallOrder": lambda *_: None,
}
seconds: dict[str, float] = {}


def timed(run_trial: Callable[..., Any]) -> Callable[..., Any]:
    async def run(context: Any, lane: Any, planned: Any) -> Any:
        with ExitStack() as patches:
            for name, nothing in SEALING.items() if planned.scenario.endswith("unsealed") else ():
                patches.enter_context(patch(f"soundstage.{name}", nothing))
            started = time.perf_counter()
            result = await run_trial(context, lane, planned)
            seconds[planned.scenario] = time.perf_counter() - started
        return result

    return run


run_command = import_module("soundstage.commands.run")
try:
    with patch.object(run_command, "run_trial", timed(run_command.run_trial)):
        main()
finally:
    Path("seconds.json").write_text(json.dumps(seconds))
