"""Each Python block compiles, and the whole programs run. Worlds and scenarios run in test_files.py."""

import pytest

from tests.docs.pages import PYTHON, block_of
from tests.support.scenarios import counter


def execute(file):
    block, names = block_of("docs/python.md", file), {}
    exec(compile(block.text, str(block), "exec"), names)
    return names


@pytest.mark.parametrize("block", PYTHON, ids=str)
def test_a_python_block_compiles(block):
    assert compile(block.text, str(block), "exec").co_names


def test_the_api_example_runs_the_scenarios_that_it_selects(project, monkeypatch):
    project.scenario("pricing/add", counter() | {"tags": ["smoke"]})
    project.scenario("pricing/other", counter())
    monkeypatch.chdir(project.root)
    assert [trial.scenario for trial in execute("gate.py")["result"].trials] == ["pricing/add"]


@pytest.mark.parametrize("name", ["test_a_rate_limit_is_retried", "test_a_refund_is_booked"])
def test_the_pytest_examples_pass(soundstage_gateway, name):
    execute("test_agent.py")[name](soundstage_gateway)
