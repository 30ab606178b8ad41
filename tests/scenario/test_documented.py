"""The pages on scenarios and the config name every key, and their examples pass."""

import re

import pytest

from soundstage.scenario.spec.config import ConfigSpec
from soundstage.scenario.spec.gate import GateSpec
from soundstage.scenario.spec.scenario import ScenarioSpec
from soundstage.scenario.spec.servers import ServerSpec
from tests.support.project import REPOSITORY


def page(name):
    return (REPOSITORY / f"docs/{name}.md").read_text()


@pytest.mark.parametrize(
    ("name", "section"),
    [
        ("scenarios", ScenarioSpec),
        ("configuration", ConfigSpec),
        ("configuration", GateSpec),
        ("mcp", ServerSpec),
    ],
)
def test_every_key_has_a_row(name, section):
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", page(name), re.MULTILINE))
    assert section.model_fields.keys() <= set(re.findall(r"`(\w+)`", first_cells))


def test_the_examples_pass_under_the_names_that_the_page_gives(project):
    for file, text in re.findall(
        r"```\w+\n# (\S+)\n(.*?)```", page("scenarios") + page("configuration"), re.S
    ):
        project.write(file, text)
    names = ("pricing/discount", "limits[asked=10,given=10]", "limits[asked=20,given=15]", "cancel")
    assert project.cli("run", expect=0).statuses == dict.fromkeys(names, "passed")
