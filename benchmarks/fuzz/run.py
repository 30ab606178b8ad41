"""Fuzz one of our parsers with atheris (`pip install atheris`). It is not part of CI.

    python -m benchmarks.fuzz.run sse --seconds 60

An input that breaks a target is saved in `corpus/TARGET/`, where the core tests run it from then on.
"""

import argparse
import sys
import tempfile
import traceback
from functools import partial
from pathlib import Path
from random import Random

import atheris

with atheris.instrument_imports(include=["soundstage"]):
    from benchmarks.fuzz.mutation import mutated
    from benchmarks.fuzz.targets import CORPUS, TARGETS, seeds


def mutate(sound: list[bytes], data: bytes, longest: int, seed: int) -> bytes:
    """It often starts again from a sound input, since a growing corpus is soon mostly broken JSON."""
    chance = Random(seed)
    data = chance.choice(sound) if chance.random() < 0.3 else data
    changed: bytes = mutated(data, chance) if chance.random() < 0.7 else atheris.Mutate(data, longest)
    return changed[:longest]


def fuzz(name: str, seconds: int, folder: Path) -> None:
    """It goes on after a crash, and keeps one input for each line that raised. libFuzzer ends the process."""
    crashes: set[str] = set()

    def attempt(data: bytes) -> None:
        try:
            TARGETS[name](data, folder)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (place := f"{Path(frame.filename).stem}-{frame.lineno}") not in crashes:
                crashes.add(place)
                (CORPUS / name).mkdir(parents=True, exist_ok=True)
                (CORPUS / name / f"crash-{place}").write_bytes(data)
                print(f"CRASH, kept as corpus/{name}/crash-{place}", traceback.format_exc(), flush=True)

    (growing := folder / "corpus").mkdir()
    sound = [path.read_bytes() for path in seeds(name)]
    for number, data in enumerate(sound):
        (growing / str(number)).write_bytes(data)
    flags = [f"-max_total_time={seconds}", "-max_len=32768", "-timeout=30", f"-artifact_prefix={folder}/"]
    atheris.Setup([sys.argv[0], *flags, str(growing)], attempt, custom_mutator=partial(mutate, sound))
    atheris.Fuzz()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=60)
    arguments = parser.parse_args()
    fuzz(arguments.target, arguments.seconds, Path(tempfile.mkdtemp(prefix="soundstage-fuzz-")))
