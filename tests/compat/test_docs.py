"""The manual's workflow blocks, under `actionlint`."""

import subprocess

import pytest

from tests.docs.pages import WORKFLOWS
from tests.support.project import clean_environment


@pytest.mark.parametrize("block", WORKFLOWS, ids=str)
def test_actionlint_finds_nothing(block, tmp_path):
    found = subprocess.run(
        ["actionlint", "-"],
        input=block.text,
        cwd=tmp_path,
        env=clean_environment(),
        capture_output=True,
        text=True,
        check=False,
    )
    assert found.returncode == 0, found.stdout + found.stderr
