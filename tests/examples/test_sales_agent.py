import shutil

import pytest

from tests.support.project import REPOSITORY
from tests.support.upstream import chat


@pytest.fixture
def example(project):
    for name in ("soundstage.yaml", "requirements.yaml"):
        shutil.copy(REPOSITORY / name, project.root)
    for name in ("scenarios", "fixtures", "examples/sales_agent", "examples/workbench_agent"):
        shutil.copytree(REPOSITORY / name, project.root / name)
    return project


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_the_suite_is_green_with_no_key(example):
    result = example.cli("run", "--tag", "sales", "--jobs", "1", expect=0)

    assert len(result.statuses) >= 24
    assert {trial["status"] for trial in result.trials} == {"passed"}
    assert {trial["tier"] for trial in result.trials} == {"deterministic", "replay"}


def test_one_changed_word_of_the_prompt_is_shown_once(example):
    edit(example.root / "examples/sales_agent/prompt.md", "at most", "at least")

    result = example.cli("run", "--tag", "sales", "--tier", "replay", "--jobs", "1", expect=1)

    assert set(result.statuses.values()) == {"stale"}
    assert result.text.count("at least 15%") == 1
    assert "soundstage record --stale" in result.text
    assert len(result.text.splitlines()) < 15


def test_recording_what_is_stale_pays_only_for_the_changed_call(example, upstream):
    fixtures = {path: path.read_bytes() for path in example.root.glob("fixtures/**/*.json")}
    edit(example.root / "scenarios/_shop.yaml", "{refunded: true}", "{refunded: true, days: 3}")
    upstream.answer = lambda seen: chat("You will have the money in 3 days.")

    example.cli("record", "--stale", "--tag", "sales", "--jobs", "1", env=upstream.env, expect=0)

    assert len(upstream.seen) == 1
    changed = [path for path, before in fixtures.items() if path.read_bytes() != before]
    assert changed == [example.root / "fixtures/replay/refund/model.json"]
