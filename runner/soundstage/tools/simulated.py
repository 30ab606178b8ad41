"""The world's tools as every transport calls them."""

from typing import Any

from soundstage.core.errors import ScenarioError
from soundstage.core.evidence import Evidence
from soundstage.core.transcript import ToolUse
from soundstage.scenario.spec.limits import Limits
from soundstage.scenario.world import Outcome, World
from soundstage.tools.call_log import OVER_LIMIT, admit, awaiting


class SimulatedTools:
    def __init__(self, world: World, evidence: Evidence, limits: Limits) -> None:
        self.world = world
        self.evidence = evidence
        self._limits = limits
        evidence.served.update(tool.name for tool in world.tools)

    async def call(self, name: str, arguments: Any) -> Any:
        """The tool's result, or `{"error": …}`."""
        return answer_of((await self.execute(name, arguments)).use)

    async def execute(self, name: str, arguments: Any) -> Outcome:
        use = ToolUse(name, arguments)
        if not admit(use, self.evidence, self._limits):
            return Outcome(ToolUse(name, arguments, error=OVER_LIMIT), 429)
        try:
            with awaiting(use):
                return await self.world.answer(use)
        except ScenarioError as error:
            self.evidence.errors.append(str(error))
            use.result, use.error = None, f"the simulated tool {name} broke"
            return Outcome(use, 500)


def answer_of(use: ToolUse) -> Any:
    return {"error": use.error} if use.error is not None and use.result is None else use.result
