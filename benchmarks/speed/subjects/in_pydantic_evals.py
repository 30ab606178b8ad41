"""Usage: python in_pydantic_evals.py SCENARIOS PART PARTS"""

import sys

from discount import message, play
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected

count, part, parts = map(int, sys.argv[1:])
cases = [Case(name=str(n), inputs=message(n), expected_output=True) for n in range(part, count, parts)]
dataset = Dataset(name="discount", cases=cases, evaluators=[EqualsExpected()])
report = dataset.evaluate_sync(play, max_concurrency=2, progress=False)
averages = report.averages()
sys.exit(bool(report.failures) or averages is None or averages.assertions != 1)
