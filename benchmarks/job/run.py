"""Times each step of a cold and of a warm job on a real Docker engine, beside another version of Soundstage.

    python benchmarks/job/run.py --beside OTHER_CHECKOUT

A job runs one trial of the example. It has an empty tool cache, and the engine has none of its images; the
base images stay, so no time includes a pull. `tar --zstd` stands in for the Actions cache, without its
download. Each step is taken for each version in turn, so that a busy moment hits them alike.

The table goes to stdout. Each timing, and the second at which each step of a build began, go to stderr.

It removes the images that it built. Earlier builds would spoil the cold times, so use a fresh engine.
"""

import argparse
import compileall
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
EXAMPLE = ("soundstage.yaml", "requirements.yaml", "examples", "scenarios", "fixtures")
TRIAL = ("run", "scenarios/pricing/discount.yaml", "--tier", "deterministic")
PHASES = ("until the container is made", "its start", "inside it", "after it")
BUILD = """
import pathlib, time
started = time.perf_counter()
from soundstage.isolation.image import provide_image
from soundstage.isolation.project import Project
from soundstage.scenario.config import load_config
from soundstage.system.docker.engine import Engine
project = Project(load_config(None), pathlib.Path("soundstage-results").absolute())
say = lambda text: print(f"{time.perf_counter() - started:6.1f} {text[:100]}")
provide_image(Engine(), project, None, say)
"""


def call(*words: str | Path, cwd: Path | None = None, **variables: str | Path) -> str:
    env = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(words, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{words} failed:\n{(done.stdout + done.stderr)[-4000:]}")
    return done.stdout


def all_images() -> list[str]:
    return call("docker", "images", "--all", "--quiet", "--no-trunc").split()


class Job:
    """One version's job, in folders of its own."""

    def __init__(self, checkout: Path, folder: Path, example: Path, agent_python: Path) -> None:
        self._checkout, self._folder, self._agent_python = checkout, folder, agent_python
        self._project = folder / f"example-{folder.name}"
        self._project.mkdir(parents=True)
        call("cp", "-r", *(example / name for name in EXAMPLE), self._project)
        self._kept, self.archive = ["images"], folder / "cache.tar.zst"
        self.start()

    def start(self) -> None:
        """Forget all that a hosted job would not find."""
        for name in ("tools", "temporary", "images", "action"):
            shutil.rmtree(self._folder / name, ignore_errors=True)
            (self._folder / name).mkdir()
        action = self._folder / "action"
        shutil.copytree(self._checkout / "runner", action / "runner", ignore=lambda *_: ["__pycache__"])
        shutil.copy(self._checkout / "Dockerfile", action)

    def install(self) -> None:
        temporary, script = self._folder / "temporary", self._folder / "action/runner/install.sh"
        packages = temporary / "soundstage-packages"
        variables: dict[str, str | Path] = {
            "RUNNER_TOOL_CACHE": self._folder / "tools",
            "RUNNER_TEMP": temporary,
            "GITHUB_OUTPUT": temporary / "outputs",
            "SOUNDSTAGE_STEP_RESTORED": "yes" if packages.is_dir() else "",
            "PIP_NO_CACHE_DIR": "1",
            # Without this script's own environment, whose `uv` a hosted runner would not have.
            "PATH": os.pathsep.join(each for each in os.get_exec_path() if each != f"{sys.prefix}/bin"),
        }
        if 'install.sh" find' in (self._checkout / "action.yml").read_text():
            call("bash", script, "find", cwd=None, **variables)
            self._kept = ["images", str(packages.relative_to(self._folder))]
        call("bash", script, cwd=None, **variables)
        self._python = (temporary / "outputs").read_text().rpartition("python=")[2].strip()

    def build(self) -> None:
        log = call(self._python, "-I", "-c", BUILD, cwd=self._project)
        print(*re.findall(r"(?m)^ *[\d.]+ (?:Building|Step|warning).*", log), sep="\n", file=sys.stderr)

    def save_or_load(self) -> None:
        call(
            self._python, "-I", "-c", BUILD, cwd=self._project, SOUNDSTAGE_IMAGE_CACHE=self._folder / "images"
        )

    def keep(self) -> None:
        call("tar", "--zstd", "-cf", self.archive, *self._kept, cwd=self._folder)

    def restore(self) -> None:
        call("tar", "--zstd", "-xf", self.archive, cwd=self._folder)

    def run(self, isolation: str = "run") -> None:
        path = os.pathsep.join((str(self._agent_python.parent), os.environ["PATH"]))
        words = (self._python, "-I", "-m", "soundstage", *TRIAL, "--isolation", isolation)
        call(*words, cwd=self._project, PATH=path)
        summary = json.loads((self._project / "soundstage-results/summary.json").read_bytes())
        assert summary["passed"]

    def image_megabytes(self) -> float:
        return sum(path.stat().st_size for path in (self._folder / "images").iterdir()) / 1e6


def remove_images(kept: Sequence[str]) -> None:
    # The newest come first, and take their untagged parents with them.
    for image in dict.fromkeys(all_images()):
        if image not in kept:
            subprocess.run(["docker", "rmi", "--force", image], capture_output=True, check=False)


def phases_of_last_run(started: float, seconds: float) -> dict[str, float]:
    """Split a run at the times that the engine noted for its container."""
    span = (f"--since={started}", f"--until={started + seconds}")
    lines = call("docker", "events", *span, "--filter=type=container", "--format=json").splitlines()
    times = {event["Action"]: event["timeNano"] / 1e9 for event in map(json.loads, lines)}
    marks = (started, times["create"], times["start"], times["die"], started + seconds)
    return {name: end - start for name, (start, end) in zip(PHASES, pairwise(marks), strict=True)}


def measure(jobs: dict[str, Job], rounds: int) -> dict[str, dict[str, float]]:
    taken: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def step(name: str, work: Callable[[Job], None], *, split: bool = False) -> None:
        for version, job in jobs.items():
            started = time.time()
            work(job)
            taken[name][version].append(seconds := time.time() - started)
            print(f"{name}, {version}: {seconds:.1f} s", file=sys.stderr, flush=True)
            if split:
                for phase, part in phases_of_last_run(started, seconds).items():
                    taken[f"{name}: {phase}"][version].append(part)

    before = all_images()
    try:
        step("cold: install", Job.install)
        step("cold: build", Job.build)
        step("cold: save the image", Job.save_or_load)
        step("cold: keep the cache", Job.keep)
        remove_images(before)
        for job in jobs.values():
            job.start()
        step("warm: restore", Job.restore)
        step("warm: install", Job.install)
        step("warm: load", Job.save_or_load)
        step("warm: first run", Job.run)
        for job in jobs.values():
            job.run("none")  # It writes the bytecode that the later ones find.
        for _ in range(rounds):
            step("one trial, `none`", lambda job: job.run("none"))
            step("one trial, `run`", Job.run, split=True)
    finally:
        remove_images(before)
    return {name: {key: statistics.median(each) for key, each in row.items()} for name, row in taken.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--beside", type=Path, help="Another checkout, whose example both versions run.")
    parser.add_argument("--rounds", type=int, default=5, help="How often to time one trial.")
    given = parser.parse_args()
    checkouts = {**({"other": given.beside.resolve()} if given.beside else {}), "this": REPOSITORY}
    example = next(iter(checkouts.values()))
    # With no container, the agent runs in this script's environment, which needs `openai`. An agent writes
    # no bytecode, so where the installer wrote none, `none` would be slow and flatter the ratio.
    compileall.compile_dir(sysconfig.get_path("purelib"), quiet=2)
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            name: Job(path, Path(folder, name), example, Path(sys.executable))
            for name, path in checkouts.items()
        }
        rows = measure(jobs, given.rounds)
        set_up = ("warm: restore", "warm: install", "warm: load")
        rows["warm: set-up in all"] = {name: sum(rows[each][name] for each in set_up) for name in jobs}
        rows["`run` / `none`"] = {
            name: rows["one trial, `run`"][name] / rows["one trial, `none`"][name] for name in jobs
        }
        rows["saved image, MB"] = {name: job.image_megabytes() for name, job in jobs.items()}
        rows["packed cache, MB"] = {name: job.archive.stat().st_size / 1e6 for name, job in jobs.items()}
    print(f"| seconds | {' | '.join(jobs)} |\n|---|{'---|' * len(jobs)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.2f}' for value in row.values())} |")


if __name__ == "__main__":
    main()
