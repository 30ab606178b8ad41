"""A Soundstage project with one scenario for each conversation. It is never given a verdict."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
MAX_MODEL_CALLS = 30
STOP = "###STOP###"


def write_project(folder: Path, conversations: dict[str, Any], database: Path) -> None:
    scenarios = folder / "scenarios"
    scenarios.mkdir(parents=True)
    shutil.copy(HERE / "agent.py", folder)
    shutil.copy(HERE / "world.py", scenarios / "_airline.py")
    (folder / "policy.md").write_text(
        next(iter(conversations.values()))["traj"][0]["content"], encoding="utf-8"
    )
    agent = {
        "entry": "agent:run",
        "python": sys.executable,
        "env": {"AIRLINE_POLICY": "{{ root }}/policy.md"},
    }
    _write_yaml(folder / "soundstage.yaml", {"agent": agent})
    classes = ["from _airline import Airline"]
    for number, (name, conversation) in enumerate(conversations.items()):
        reference = conversation["info"]["task"]["actions"]
        classes.append(
            f"class Task{number}(Airline):\n    database = {str(database)!a}\n    reference = {reference!a}"
        )
        _write_yaml(scenarios / f"{name}.yaml", _scenario(name, f"_tasks.py:Task{number}", conversation))
    (scenarios / "_tasks.py").write_text("\n\n\n".join(classes) + "\n")


def _scenario(name: str, world: str, conversation: Any) -> dict[str, Any]:
    turns = [message["content"] for message in conversation["traj"] if message["role"] == "user"]
    said = "replies | join('\\n') | lower | replace(',', '')"
    outputs = [f"{output.lower()!r} in ({said})" for output in conversation["info"]["task"]["outputs"]]
    return {
        "world": world,
        "user": [turn for turn in turns if STOP not in turn],
        "files": {"customer": name},
        **({"expect": {"that": outputs}} if outputs else {}),
        "flow": {"model_calls": {"at_most": MAX_MODEL_CALLS}},
    }


def _write_yaml(path: Path, document: Any) -> None:
    """JSON is YAML, and leaves no doubt about what is text."""
    path.write_text(json.dumps(document, indent=2, ensure_ascii=False), encoding="utf-8")
