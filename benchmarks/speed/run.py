"""Time Soundstage beside the agent alone and beside its peers. Linux only.

Usage: python benchmarks/speed/run.py [--peers | --peer NAME...] [--rounds N] [--scenarios N...] [PART...]
"""

import argparse
import json
import os
import py_compile
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import median
from types import ModuleType

import node_peers
import peers
import projects
from timing import (
    SOUNDSTAGE,
    Measure,
    Work,
    canned_model,
    cores_for,
    is_offline,
    measure,
    medians,
    run_offline,
    side_by_side,
    watching,
)

from soundstage.agents.startup_hooks import STARTUP

SCRIPTED = (SOUNDSTAGE, "run", "--tier", "deterministic")
REPLAYED = (SOUNDSTAGE, "run", "--tier", "replay")
PEERS = {name: module for module in (peers, node_peers) for name in module.PACKAGES}
MANY = 300
EDITING_SECONDS = 2


@dataclass(frozen=True)
class Bench:
    scratch: Path
    model: Mapping[str, str]
    rounds: int
    peers: list[str]
    counts: list[int]

    def record(self, folder: Path) -> Path:
        measure(Work(folder, [[SOUNDSTAGE, "record", "--out", "recorded"]], self.model))
        return folder


def suites(bench: Bench) -> None:
    for count in bench.counts or (1, 100, 1000):
        folder = projects.discount(bench.scratch / f"suite{count}", count)
        print(f"{count:,} scenarios")
        _compare(bench, folder, count, [sys.executable, "bare.py"], peers)


def node(bench: Bench) -> None:
    for count in bench.counts or (1000,):
        folder = projects.node(bench.scratch / f"node{count}", count)
        print(f"{count:,} scenarios with an AI SDK agent")
        _compare(bench, folder, count, ["node", "bare.mjs"], node_peers)


def _compare(bench: Bench, folder: Path, count: int, bare: list[str], others: ModuleType) -> None:
    bench.record(folder)
    cores = cores_for(count)
    works = {
        "bare loop": Work(folder, [[*bare, count]], bench.model),
        "bare, on every core": Work(folder, [[*bare, count // cores]] * cores, bench.model),
        "Soundstage, scripted": Work(folder, [SCRIPTED]),
        "Soundstage, replayed": Work(folder, [REPLAYED]),
    }
    for name in bench.peers:
        if name in others.PACKAGES:
            works |= others.works(name, folder, count, bench.model)
    best: dict[str, Measure] = {}
    for name, found in side_by_side(works, bench.rounds).items():
        tool = name.partition("/")[0]
        best[tool] = min(found, best.get(tool, found), key=lambda each: each.seconds)
    for tool, found in best.items():
        times = f"{found.seconds / best['bare loop'].seconds:5.2f} times the bare loop"
        print(f"  {tool:22} {found.seconds:6.2f} s  {times}  {found.all_cpu:5.1f} s of CPU")


def command(bench: Bench) -> None:
    works = {}
    for count in (1, MANY + 1):
        folder = projects.discount(bench.scratch / f"command{count}", count, projects.COMMAND)
        works[f"ours{count}"] = Work(folder, [[*SCRIPTED, "--jobs", 1]])
        works[f"bare{count}"] = Work(folder, [[sys.executable, "bare_command.py", count]], bench.model)
    found = side_by_side(works, bench.rounds)
    ours, bare = ((found[f"{x}{MANY + 1}"].seconds - found[f"{x}1"].seconds) / MANY for x in ("ours", "bare"))
    print(f"command agent: {(ours - bare) * 1e3:.1f} ms added to a trial of {bare * 1e3:.1f} ms")


def sealing(bench: Bench) -> None:
    """The median difference between a sealed trial and the unsealed one that follows it."""
    py_compile.compile(str(STARTUP / "sitecustomize.py"))  # As `pip install` does.
    agents = {
        "a warm Python agent": (projects.ENTRY, 300),
        "a warm Node agent": (projects.NODE_ENTRY, 300),
        "a Python command": ({"command": [sys.executable, "command.py"]}, 100),
    }
    for (name, (agent, count)), now in product(agents.items(), (None, "2025-03-14T09:00:00Z")):
        folder = projects.pairs(bench.scratch / f"{name} {bool(now)}", count * bench.rounds, agent, now)
        measure(Work(folder, [[sys.executable, "sealed_or_not.py", *SCRIPTED[1:], "--jobs", 1]]))
        seconds = json.loads((folder / "seconds.json").read_bytes())
        pairs = [(seconds[each], seconds[f"{each}-unsealed"]) for each in seconds if each.isdecimal()]
        added, bare = median(ours - bare for ours, bare in pairs), median(bare for _, bare in pairs)
        clock = "a set clock" if now else "the real clock"
        print(f"sealing {name}, with {clock}: {added * 1e3:.2f} ms added to a trial of {bare * 1e3:.1f} ms")
    folder = projects.caught(bench.scratch / "caught", 100 * bench.rounds)
    measure(Work(folder, [SCRIPTED]))
    trial = json.loads((folder / "soundstage-results" / "trials.jsonl").read_bytes())
    ms = {way: each * 1e3 for way, each in json.loads(trial["transcript"][-1]["text"]).items()}
    print(
        f"a caught request on an open connection: {ms['open']:.1f} ms, against {ms['tools_url']:.1f} ms at"
        f" `tools_url`\na caught request on a new TLS connection: {ms['hook'] - ms['bare']:.1f} ms added by"
        f" the hook and {ms['proxy'] - ms['bare']:.1f} ms by the proxy, to a bare {ms['bare']:.1f} ms"
    )


def start(bench: Bench) -> None:
    works = {
        "ours": Work(bench.scratch, [[SOUNDSTAGE, "--help"]]),
        "click": Work(bench.scratch, [[sys.executable, "-c", "import click"]]),
    }
    ours, click = (each.seconds for each in side_by_side(works, bench.rounds * 10).values())
    print(f"--help: {ours * 1e3:.0f} ms, {ours / click:.2f} times `import click`")


def watch(bench: Bench, count: int = 100) -> None:
    """From saving a file to the line with its result. Each edit turns a pass into a failure, or back."""
    folder, copy = (projects.discount(bench.scratch / name, count) for name in ("watch", "unwatched"))
    scenario, agent = folder / "scenarios" / f"s{count - 1}.yaml", folder / "agent.py"
    passing = scenario.read_text()
    edits = (
        ("scenario", scenario, passing.replace("contains: manager", "contains: director"), "failed"),
        ("agent", agent, agent.read_text() + "\n", "failed"),
        ("scenario", scenario, passing, "passed"),
    )
    seconds: dict[str, list[float]] = {"scenario": [], "agent": [], "plain": []}
    with watching(folder, [*SCRIPTED, "--watch"]) as wait_for:
        wait_for("Watching")
        for kind, file, text, status in edits * bench.rounds:
            time.sleep(EDITING_SECONDS)
            seconds["plain"].append(measure(Work(copy, [[*SCRIPTED, scenario.stem]])).seconds)
            started = time.perf_counter()
            file.write_text(text)
            wait_for(f"{status} {scenario.stem} ")
            seconds[kind].append(time.perf_counter() - started)
            wait_for("Watching")
    edited, changed, plain = map(median, seconds.values())
    print(
        f"--watch on {count} scenarios: an edited scenario's result after {edited:.2f} s, and a failure's"
        f" after an edit of the agent {changed:.2f} s; a plain run of that one scenario {plain:.2f} s"
    )


def scale(bench: Bench) -> None:
    works = {
        str(n): Work(projects.discount(bench.scratch / f"scale{n}", n), [SCRIPTED]) for n in (1000, 10000)
    }
    small, large = side_by_side(works, bench.rounds, memory=True).values()
    print(
        f"10,000 scenarios: {large.seconds:.1f} s, {large.seconds / small.seconds:.1f} times 1,000;"
        f" the runner {large.runner_megabytes:.0f} MB, with the agents {large.all_megabytes:.0f} MB"
    )


def state(bench: Bench) -> None:
    folders = {str(size): projects.orders(bench.scratch / f"state{size}", 100, size) for size in (0, 5)}
    works = {name: Work(folder, [[*SCRIPTED, "--jobs", 1]]) for name, folder in folders.items()}
    small, large = (each.seconds for each in side_by_side(works, bench.rounds).values())
    print(f"5 MB of state: {(large - small) * 10:.1f} ms added to each of 100 trials, reading it included")


def live(bench: Bench) -> None:
    folder = projects.discount(bench.scratch / "live", 20)
    with canned_model(1) as slow:
        works = {
            "ours": Work(folder, [[SOUNDSTAGE, "benchmark", "--trials", 10, "--jobs", 32]], slow),
            "bare": Work(folder, [[sys.executable, "bare.py", 200, 32]], slow),
        }
        ours, bare = side_by_side(works, bench.rounds, memory=True).values()
    print(
        f"200 live trials, 32 at once: {ours.seconds:.1f} s, {ours.seconds / bare.seconds:.2f} times"
        f" 32 threads; {ours.all_megabytes:.0f} MB against {bare.all_megabytes:.0f} MB"
    )


def length(bench: Bench) -> None:
    figures = []
    for calls, count in ((10, 100), (100, 10)):
        one, many = (
            bench.record(projects.counting(bench.scratch / f"length{calls}-{n}", n, calls))
            for n in (1, count + 1)
        )
        works = {each.name: Work(each, [[*REPLAYED, "--jobs", 1]]) for each in (one, many)}
        less, more = (each.own_cpu for each in side_by_side(works, bench.rounds).values())
        fixture = (one / "fixtures" / "s0" / "model.json").stat().st_size
        figures.append((_mean_request(one), fixture, (more - less) / (count * (calls + 1))))
    request, size, spent = (long / short for short, long in zip(*figures, strict=True))
    print(
        f"100 calls against 10: the mean request {request:.1f} times, our time per call {spent:.1f} times"
        f" ({figures[1][2] * 1e3:.1f} ms); all requests {request * 101 / 11:.0f} times,"
        f" the fixture {size:.1f} times"
    )


def _mean_request(folder: Path) -> float:
    """In the tokens that the canned model counts, which are four bytes of the request each."""
    trial = json.loads((folder / "recorded" / "trials.jsonl").read_bytes())
    return float(trial["usage"]["input_tokens"] / trial["model_calls"])


def image(bench: Bench) -> None:
    """Each round has a project of its own, so that there is no earlier recording."""
    folders = [projects.image(bench.scratch / f"image{n}", 10) for n in range(bench.rounds)]
    rounds = [
        {
            "the agent alone": Work(folder, [[sys.executable, "large.py", "image"]], bench.model),
            "recorded": Work(folder, [[SOUNDSTAGE, "record"]], bench.model),
        }
        for folder in folders
    ]
    _print_costs("a 10 MB image", medians(rounds))


def stale(bench: Bench) -> None:
    same = bench.record(projects.rows(bench.scratch / "rows", 20))
    changed = shutil.copytree(same, bench.scratch / "changed")
    projects.write_rows(changed, 20, "shipped")
    works = {
        "the agent alone": Work(same, [[sys.executable, "large.py", "result"]], bench.model),
        "replayed": Work(same, [REPLAYED]),
        "stale": Work(changed, [REPLAYED], code=1),
    }
    _print_costs("a 20 MB tool result", side_by_side(works, bench.rounds))
    if "shipped" not in (changed / "soundstage-results" / "junit.xml").read_text():
        sys.exit("The stale run did not name the changed word.")


def bytecode(bench: Bench) -> None:
    """Each round has an empty cache. It needs `uv`."""
    compiled = projects.in_uv_environment(bench.scratch / "compiled", "--compile-bytecode")
    fresh = projects.in_uv_environment(bench.scratch / "fresh")
    rounds = [
        {
            "compiled by uv": Work(compiled, [SCRIPTED], cache),
            "the first run": Work(fresh, [SCRIPTED], cache),
            "a later run": Work(fresh, [SCRIPTED], cache),
        }
        for cache in ({"XDG_CACHE_HOME": str(bench.scratch / f"cache{n}")} for n in range(bench.rounds))
    ]
    _print_costs("an agent in a fresh uv environment", medians(rounds))
    if left := next(fresh.rglob("*.pyc"), None):
        sys.exit(f"Bytecode was left in the project: {left}")


def _print_costs(title: str, found: Mapping[str, Measure]) -> None:
    print(title)
    for name, each in found.items():
        print(
            f"  {name:16} {each.all_cpu:5.2f} s of CPU, {each.own_cpu:5.2f} s of it in the first process;"
            f" the largest process {each.largest_megabytes:.0f} MB"
        )


PARTS: dict[str, Callable[[Bench], None]] = {
    each.__name__: each
    for each in (
        suites,
        node,
        command,
        sealing,
        start,
        watch,
        scale,
        state,
        live,
        length,
        image,
        stale,
        bytecode,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time Soundstage beside the agent alone and its peers.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--peers", action="store_true", help="install and time the peers too")
    parser.add_argument(
        "--peer", action="append", default=[], choices=PEERS, help="only this peer; repeatable"
    )
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of this many")
    parser.add_argument(
        "--scenarios",
        action="append",
        default=[],
        type=int,
        help="for `suites` and `node`; repeatable",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    parts, names = arguments.parts or list(PARTS), list(PEERS) if arguments.peers else arguments.peer
    versions = [f"{name} {PEERS[name].install(name)}" for name in names]
    if {"node", "sealing"} & set(parts):
        projects.install_node_packages()
    if "bytecode" in parts:
        projects.fill_uv_cache()
    if names and not is_offline():
        run_offline([sys.executable, *sys.argv])
    print(", ".join([f"{len(os.sched_getaffinity(0))} cores", f"Python {sys.version.split()[0]}", *versions]))
    with tempfile.TemporaryDirectory() as scratch, canned_model() as model:
        for name in parts:
            PARTS[name](Bench(Path(scratch), model, arguments.rounds, names, arguments.scenarios))
            sys.stdout.flush()


if __name__ == "__main__":
    main()
