"""Usage: SCENARIOS=N RECORD=all|none pytest in_pytest.py"""

import os

import pytest
import vcr
from discount import message, play

recorder = vcr.VCR(record_mode=os.environ["RECORD"], match_on=["method", "path", "body"])


@pytest.mark.parametrize("number", range(int(os.environ["SCENARIOS"])))
def test_discount(number: int) -> None:
    with recorder.use_cassette(f"cassettes/{number}.yaml"):
        assert play(message(number))
