"""The other tools, each in an environment of its own, with the same `openai` release as ours."""

import subprocess
import sys
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from timing import Work, cores_for, measure

CACHE = Path.home() / ".cache" / "soundstage-peers"
PACKAGES = {
    "pydantic-evals": ["pydantic-evals"],
    "vcrpy": ["vcrpy", "pytest", "pytest-xdist"],
    "inspect": ["inspect-ai"],
}


def install(name: str) -> str:
    """Gives the peer's version."""
    python = _python(name)
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    packages = [*PACKAGES[name], f"openai=={version('openai')}"]
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "--disable-pip-version-check", *packages], check=True
    )
    question = f"from importlib.metadata import version; print(version({packages[0]!r}))"
    return subprocess.run([python, "-c", question], check=True, capture_output=True, text=True).stdout.strip()


def works(name: str, folder: Path, count: int, model: Mapping[str, str]) -> dict[str, Work]:
    """The peer in one process, and in one for each core. Whichever is faster counts."""
    python, splits = _python(name), sorted({1, cores_for(count)})
    if name != "vcrpy":
        script = "in_inspect.py" if name == "inspect" else "in_pydantic_evals.py"
        return {
            f"{name}/{parts}": Work(
                folder, [[python, script, count, at, parts] for at in range(parts)], model
            )
            for parts in splits
        }

    def pytest(record: str, parts: int) -> Work:
        command = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-n", parts if parts > 1 else 0]
        return Work(
            folder, [[*command, "in_pytest.py"]], {**model, "SCENARIOS": str(count), "RECORD": record}
        )

    measure(pytest("all", splits[-1]))
    return {f"{name}/{parts}": pytest("none", parts) for parts in splits}


def _python(name: str) -> Path:
    return CACHE / PACKAGES[name][0] / "bin" / "python"
