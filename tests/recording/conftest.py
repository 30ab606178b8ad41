import pytest

from tests.recording.support import Studio, echo


@pytest.fixture
def studio(tmp_path, upstream):
    upstream.answer = echo
    return Studio(tmp_path / "fixtures" / "one", upstream)
