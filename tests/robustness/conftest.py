import shutil

import pytest

from tests.support.project import SAMPLES


@pytest.fixture
def sample(project):
    """A copy of the project in tests/samples."""
    shutil.copytree(SAMPLES / "format-1", project.root, dirs_exist_ok=True)
    return project
