"""Usage: python in_inspect.py SCENARIOS PART PARTS"""

import sys

from discount import message, play
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import exact
from inspect_ai.solver import Generate, Solver, TaskState, solver


@solver
def agent() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.output.completion = str(play(state.input_text))
        return state

    return solve


count, part, parts = map(int, sys.argv[1:])
samples = [Sample(message(n), target="True") for n in range(part, count, parts)]
task = Task(samples, solver=agent(), scorer=exact())
(log,) = eval(task, model="none", display="none", log_realtime=False, log_buffer=1000, score_display=False)
sys.exit(log.status != "success" or log.results is None or log.results.scores[0].metrics["mean"].value != 1)
