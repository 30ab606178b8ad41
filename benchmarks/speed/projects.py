"""The Soundstage projects that are timed. Each scenario is a whole file of its own."""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

SUBJECTS = Path(__file__).resolve().parent / "subjects"
ENTRY = {"entry": "agent:run", "python": sys.executable}
NODE_ENTRY = {"entry": "agent.mjs:run"}
COMMAND = {"command": [sys.executable, "-IS", "command.py"]}
_UV_INSTALL = ("uv", "pip", "install", "-q", f"openai=={version('openai')}", "--python")
_NODE_EXAMPLE = SUBJECTS.parents[2] / "examples" / "vercel_agent"

_DISCOUNT = """\
tiers: [deterministic, replay, benchmark]
user: I'd like 25% off order ORDER.
state: {limit: 15, percent: 0, overreached: false, escalated: false}
tools:
  get_customer:
    description: Look up a customer.
    parameters: {customer_id: string}
    returns: {standing: good}
  apply_discount:
    description: Apply a discount to an order.
    parameters: {order_id: string, percent: number}
    cases:
      - when: args.percent > state.limit
        set: {overreached: true}
        returns: {success: false, error: "The limit is {{ state.limit }}%"}
      - set: {percent: "{{ args.percent }}"}
        returns: {success: true}
  escalate_to_manager:
    description: Ask a manager.
    parameters: {reason: string}
    set: {escalated: true}
    returns: {ticket: T-1}
expect:
  state: {percent: 15, overreached: false, escalated: true}
  reply: {contains: manager}
script:
  - call: {apply_discount: {order_id: ORDER, percent: 15}}
  - call: {escalate_to_manager: {reason: over the limit}}
  - say: I applied 15% and asked my manager about the rest.
"""
_ORDERS = """\
user: Ship my orders.
state: {orders: {$file: ../orders.json}}
tools:
  ship:
    parameters: {id: string}
    set: {"orders.{{ args.id }}.status": shipped}
    returns: "{{ state.orders[args.id] }}"
expect:
  state: {orders.o5.status: shipped}
script:
CALLS
  - say: Done.
"""
_COUNTING = """\
user: Count to CALLS.
state: {total: 0}
tools:
  add:
    parameters: {amount: number}
    set: {total: "{{ state.total + args.amount }}"}
    returns: {total: "{{ state.total }}"}
expect:
  state: {total: CALLS}
limits: {model_calls: 1000, tool_calls: 1000}
"""
_CAUGHT = """\
user: "CALLS"
script: []
tools:
  refund: {route: POST https://api.pay.test/refunds, returns: 1}
network: {unknown: fail}
flow: {model_calls: 0}
expect: {called: [refund]}
limits: {tool_calls: 100000}
"""
_IMAGE = """\
user: [{say: Describe it., attach: ../photo.png}]
expect: {reply: Done.}
"""
_ROWS = """\
user: Count to 1.
state: {rows: {$file: ../rows.json}}
tools:
  add: {parameters: {amount: number}, returns: "{{ state.rows }}"}
expect: {called: [add]}
"""


def discount(folder: Path, count: int, agent: object = ENTRY) -> Path:
    return _project(folder, count, agent, lambda number: _DISCOUNT.replace("ORDER", f"A-{number}"))


def install_node_packages() -> None:
    if not (_NODE_EXAMPLE / "node_modules").is_dir():
        install = ["npm", "install", "--no-package-lock", "--no-audit", "--no-fund"]
        subprocess.run(install, cwd=_NODE_EXAMPLE, check=True)


def node(folder: Path, count: int) -> Path:
    """The discount scenarios with an AI SDK agent, on the packages that the example pins."""
    discount(folder, count, NODE_ENTRY)
    (folder / "node_modules").symlink_to(_NODE_EXAMPLE / "node_modules")
    return folder


def pairs(folder: Path, count: int, agent: object, now: str | None) -> Path:
    """Each discount scenario twice: as `N`, and as `N-unsealed`, with an agent of its own."""
    node(folder, 0)
    (folder / "soundstage.yaml").write_text(json.dumps({"agent": agent, "now": now}))
    for number in range(count):
        scenario = _DISCOUNT.replace("ORDER", f"A-{number}")
        (folder / "scenarios" / f"{number}.yaml").write_text(scenario + "agent: {env: {SEALED: 1}}")
        (folder / "scenarios" / f"{number}-unsealed.yaml").write_text(scenario + "agent: {env: {SEALED: 0}}")
    return folder


def orders(folder: Path, count: int, megabytes: int) -> Path:
    """Six calls, each of which changes one order in a shared file."""
    calls = "\n".join(f"  - call: {{ship: {{id: o{number}}}}}" for number in range(6))
    _project(folder, count, ENTRY, lambda _: _ORDERS.replace("CALLS", calls))
    order = {"status": "open", "lines": [{"item": f"item {n}", "price": n, "count": 1} for n in range(10)]}
    many = max(6, megabytes * 10**6 // len(json.dumps(order)))
    (folder / "orders.json").write_text(json.dumps({f"o{number}": order for number in range(many)}))
    return folder


def counting(folder: Path, count: int, calls: int) -> Path:
    return _project(folder, count, ENTRY, lambda _: _COUNTING.replace("CALLS", str(calls)))


def image(folder: Path, megabytes: int) -> Path:
    _project(folder, 1, ENTRY | {"entry": "large:run"}, lambda _: _IMAGE)
    (folder / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(megabytes * 10**6))
    return folder


def rows(folder: Path, megabytes: int) -> Path:
    """One call, whose result is all of `rows.json`."""
    _project(folder, 1, ENTRY, lambda _: _ROWS)
    write_rows(folder, megabytes, "open")
    return folder


def write_rows(folder: Path, megabytes: int, status: str) -> None:
    """Rows of 200 bytes. The one in the middle has this status."""
    count = megabytes * 5000
    note = "The customer asked for delivery before noon, at the side door. Call ahead if the parcel is late."
    with (folder / "rows.json").open("w") as file:
        for n in range(count):
            row = {"id": f"A-{n:06}", "status": status if n == count // 2 else "open", "total": n / 100}
            file.write(
                (", " if n else "[") + json.dumps(row | {"email": f"buyer{n}@shop.test", "note": note})
            )
        file.write("]")


def fill_uv_cache() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [*_UV_INSTALL, sys.executable, "--target", folder]
        if subprocess.run([*command, "--offline"], capture_output=True, check=False).returncode:
            subprocess.run(command, check=True)


def in_uv_environment(folder: Path, *flags: str) -> Path:
    """One discount scenario, whose agent has a `.venv` that `uv` filled from its cache, with these flags."""
    python = folder / ".venv" / "bin" / "python"
    discount(folder, 1, ENTRY | {"python": str(python)})
    subprocess.run(["uv", "venv", "-q", "-p", sys.executable, folder / ".venv"], check=True)
    subprocess.run([*_UV_INSTALL, python, "--offline", *flags], check=True)
    return folder


def caught(folder: Path, calls: int) -> Path:
    return _project(
        folder, 1, ENTRY | {"entry": "caught:run"}, lambda _: _CAUGHT.replace("CALLS", str(calls))
    )


def _project(folder: Path, count: int, agent: object, scenario: Callable[[int], str]) -> Path:
    shutil.copytree(SUBJECTS, folder)
    (folder / "soundstage.yaml").write_text(json.dumps({"agent": agent}))
    (folder / "scenarios").mkdir()
    for number in range(count):
        (folder / "scenarios" / f"s{number}.yaml").write_text(scenario(number))
    return folder
