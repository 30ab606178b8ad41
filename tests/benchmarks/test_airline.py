import json
import subprocess
import sys
from contextlib import suppress
from itertools import pairwise

from benchmarks.airline.world import Airline
from soundstage import ToolError
from tests.support.project import REPOSITORY, clean_environment, shared


def test_the_world_gives_every_recorded_tool_result():
    class World(Airline):
        database = str(shared("data/tau-bench/airline"))

    compared = 0
    for conversation in json.loads(shared("data/tau-bench/gpt-4o-airline.json").read_bytes()):
        world, messages = World(), conversation["traj"]
        for message, following in pairwise(messages):
            for call in message.get("tool_calls") or ():
                try:
                    result = getattr(world, call["function"]["name"])(
                        **json.loads(call["function"]["arguments"])
                    )
                except ToolError as error:
                    result = f"Error: {error}"
                recorded = following["content"]
                with suppress(ValueError):
                    recorded = recorded if isinstance(result, str) else json.loads(recorded)
                assert result == recorded
                compared += 1
    assert compared == 572


def test_verdicts_agree_and_a_false_reward_is_noticed(tmp_path):
    conversations = json.loads(shared("data/tau-bench/gpt-4o-airline.json").read_bytes())
    cut_off = [each for each in conversations if sum(m["role"] == "assistant" for m in each["traj"]) == 30]
    sample = [*conversations[1::12], *cut_off, conversations[0] | {"reward": 1 - conversations[0]["reward"]}]
    (tmp_path / "sample.json").write_text(json.dumps(sample))

    done = subprocess.run(
        [
            sys.executable,
            REPOSITORY / "benchmarks/airline/run.py",
            tmp_path / "sample.json",
            shared("data/tau-bench/airline"),
        ],
        env=clean_environment(),
        capture_output=True,
        text=True,
        check=False,
    )

    assert f"{len(sample) - 1} of {len(sample)} verdicts agree" in done.stdout, done.stdout + done.stderr
    assert done.returncode == 1
