"""The fuzzer's targets, on each input that once broke one and on seeded changes to the sound ones."""

from random import Random

import pytest

from benchmarks.fuzz.mutation import mutated
from benchmarks.fuzz.targets import TARGETS, seeds


@pytest.mark.parametrize("name", TARGETS)
def test_no_input_breaks_a_parser(tmp_path, name):
    chance, inputs = Random(9), [path.read_bytes() for path in seeds(name)]
    for data in inputs:
        TARGETS[name](data, tmp_path)
    for _ in range(30 if name == "trials" else 150):
        TARGETS[name](mutated(mutated(chance.choice(inputs), chance), chance), tmp_path)
