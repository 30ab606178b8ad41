import pytest

from benchmarks.planted.run import Agent, assess, edited_files, read_agents
from soundstage.core.errors import SoundstageError
from soundstage.core.record import Check, TrialRecord
from tests.support.project import REPOSITORY

AGENTS = read_agents()


@pytest.mark.parametrize(("agent", "name"), [(key, name) for key in AGENTS for name in AGENTS[key].plants])
def test_every_plant_applies_and_leaves_valid_code(agent, name):
    for path, text in edited_files(AGENTS[agent], name).items():
        assert text != (REPOSITORY / path).read_text()
        assert path.suffix != ".py" or compile(text, path, "exec")


@pytest.mark.parametrize(
    ("file", "find", "cause"),
    [
        ("agent.py", "not in the file", "0 times"),
        ("agent.py", "hand_over", "3 times"),
        ("gone.py", "x", "is no"),
    ],
)
def test_a_plant_that_no_longer_applies_is_an_error(file, find, cause):
    plant = {"kind": "code", "description": "", "edits": [{"file": file, "find": find, "replace": ""}]}
    agent = Agent.model_validate({"folder": "examples/sales_agent", "tag": "sales", "plants": {"p": plant}})

    with pytest.raises(SoundstageError, match=f"no longer applies.*{cause}"):
        edited_files(agent, "p")


def trial(status, check=None, **more):
    return TrialRecord(
        "s", "replay", 0, status, checks=[Check(check, "state", False)] if check else [], **more
    )


@pytest.mark.parametrize(
    ("record", "accepted_for"),
    [
        (trial("passed"), ["harmless"]),
        (trial("failed", "expect.state.refunds"), ["code", "prompt"]),
        (trial("failed", "flow.model_calls", stop_reason="limits.model_calls"), ["code", "prompt"]),
        (trial("stale", "expect.state.refunds"), ["prompt"]),
        (trial("error", "expect.state.refunds"), []),
        (trial("failed", "script"), []),
        (trial("failed", "expect.exit_code", stop_reason="crash"), []),
        (trial("failed", "expect.state.refunds", stop_reason="start"), []),
        (trial("failed", "expect.state.refunds", critical=False), []),
    ],
)
def test_what_counts_as_caught(record, accepted_for):
    code = int(record.status != "passed" and record.critical)

    accepted = [kind for kind in ("code", "prompt", "harmless") if assess(kind, code, [record]).as_wanted]

    assert accepted == accepted_for
