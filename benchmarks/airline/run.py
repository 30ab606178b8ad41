"""Do Soundstage's verdicts on real conversations agree with the published ones?

Usage: python benchmarks/airline/run.py CONVERSATIONS.json DATABASE_DIR [--keep FOLDER]

A loopback stand-in gives each conversation's model answers. `soundstage record` runs a real agent against it
and judges the end state. Then the stand-in is gone, and `soundstage run` replays what passed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from suite import write_project


@contextmanager
def stand_in(conversations: dict[str, Any]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            status, answer = next_answer(conversations[request["user"]], request)
            body = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def next_answer(conversation: Any, request: Any) -> tuple[int, Any]:
    answers = [message for message in conversation["traj"] if message["role"] == "assistant"]
    given = sum(message["role"] == "assistant" for message in request["messages"])
    if given >= len(answers):
        return 400, {"error": {"message": "the conversation was cut off here"}}
    message = answers[given]
    choice = {
        "index": 0,
        "message": message,
        "finish_reason": "tool_calls" if message.get("tool_calls") else "stop",
    }
    return 200, {
        "id": f"c{given}",
        "object": "chat.completion",
        "created": 0,
        "model": "gpt-4o",
        "choices": [choice],
    }


def soundstage(folder: Path, *arguments: str, **variables: str) -> dict[str, Any]:
    """Run a command and give its trials by scenario."""
    command = [sys.executable, "-m", "soundstage", *arguments]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    if done.returncode not in (0, 1):
        sys.exit(done.stdout + done.stderr)
    lines = (folder / "soundstage-results" / "trials.jsonl").read_bytes().splitlines()
    return {trial["scenario"]: trial for trial in map(json.loads, lines)}


def measure(folder: Path, published: list[Any], database: Path) -> bool:
    started = time.monotonic()
    names = [f"{n:03}-task{each['task_id']}-trial{each['trial']}" for n, each in enumerate(published)]
    conversations = {
        name: {"traj": each["traj"], "info": {"task": each["info"]["task"]}}
        for name, each in zip(names, published, strict=True)
    }
    write_project(folder, conversations, database)
    with stand_in(conversations) as url:
        trials = soundstage(folder, "record", "--jobs", "2", OPENAI_BASE_URL=url, OPENAI_API_KEY="stand-in")
    passed = [name for name, trial in trials.items() if trial["status"] == "passed"]
    replays = soundstage(folder, "run", *passed) if passed else {}
    replayed = sum(trial["status"] == "passed" for trial in replays.values())

    seconds, agreed = time.monotonic() - started, 0
    for name, each in zip(names, published, strict=True):
        trial = trials.get(name, {"status": "missing"})
        if trial["status"] == ("passed" if each["reward"] == 1 else "failed"):
            agreed += 1
        else:
            print(f"{name}: reward {each['reward']}, but {trial['status']}: {trial.get('reason')}")
    print(f"{agreed} of {len(names)} verdicts agree")
    print(f"{replayed} of {len(passed)} passes replay with the stand-in gone; {seconds:.1f} s in all")
    return agreed == len(names) and replayed == len(passed)


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare our verdicts with tau-bench's published ones.")
    parser.add_argument("conversations", type=Path)
    parser.add_argument("database", type=Path)
    parser.add_argument("--keep", type=Path, help="a new folder to leave the project in")
    arguments = parser.parse_args()
    try:
        published = json.loads(arguments.conversations.read_bytes())
    except (OSError, ValueError) as error:
        parser.error(f"{arguments.conversations} cannot be read: {error}")
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.keep or Path(temporary)).resolve()
        sys.exit(0 if measure(folder, published, arguments.database.resolve()) else 1)


if __name__ == "__main__":
    main()
