import pytest
from click.testing import CliRunner

from soundstage.cli.main import cli


@pytest.fixture
def soundstage(tmp_path, monkeypatch):
    """The real command, in this process and in a temporary folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    return lambda *arguments: CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
