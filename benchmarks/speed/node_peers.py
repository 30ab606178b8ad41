"""The other tools for a Node agent. Each has an install of its own, and the agent keeps its packages."""

import json
import platform
import subprocess
from collections.abc import Mapping
from pathlib import Path

from peers import CACHE
from timing import Work, cores_for

PACKAGES = ("vitest", "promptfoo")

_PROMPTFOO_OFF = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION", "DEBUG_LOG")
_PROMPTFOO_CHECKS = (
    "output.percent === 15 && !output.overreached && output.escalated && output.reply.includes('manager')"
)


def install(name: str) -> str:
    """Gives the peer's version."""
    if name == "vitest":
        return f"{_install(name, 'vitest')} with aimock {_install(name, '@copilotkit/aimock')}"
    # Its optional packages are providers' SDKs and browsers, and one binding that it needs.
    version = _install(name, "promptfoo", "--omit=optional")
    binding = f"@libsql/linux-{'arm64' if platform.machine() == 'aarch64' else 'x64'}-gnu"
    _install(name, binding, "--omit=optional", version=_install(name, "libsql"))
    return version


def _install(name: str, package: str, *flags: str, version: str = "latest") -> str:
    manifest = CACHE / name / "node_modules" / package / "package.json"
    if not manifest.exists():
        command = [
            "npm",
            "install",
            "--prefix",
            str(CACHE / name),
            "--no-audit",
            "--no-fund",
            "--ignore-scripts",
        ]
        subprocess.run([*command, *flags, f"{package}@{version}"], check=True)
    return str(json.loads(manifest.read_bytes())["version"])


def works(name: str, folder: Path, count: int, model: Mapping[str, str]) -> dict[str, Work]:
    """The peer on one core, and on all of them. Whichever is faster counts."""
    (folder / name / "node_modules").symlink_to(CACHE / name / "node_modules")
    work = _vitest if name == "vitest" else _promptfoo
    splits = sorted({1, cores_for(count)})
    return {f"{name}/{parts}": work(folder / name, count, parts, model) for parts in splits}


def _vitest(folder: Path, count: int, parts: int, model: Mapping[str, str]) -> Work:
    """Threads and no isolation, as vitest's page "Improving Performance" advises. A file for each thread."""
    for at in range(parts):
        test = f'import {{ suite }} from "./suite.mjs";\nsuite({count}, {at}, {parts});\n'
        (folder / f"of{parts}-{at}.test.mjs").write_text(test)
    flags = ["--pool=threads", "--no-isolate", f"--maxWorkers={parts}", "--testTimeout=0", "--reporter=dot"]
    variables = {"OPENAI_API_KEY": model["OPENAI_API_KEY"], "NODE_COMPILE_CACHE": str(folder / "compiled")}
    return Work(folder, [["node_modules/.bin/vitest", "run", *flags, f"of{parts}-"]], variables)


def _promptfoo(folder: Path, count: int, parts: int, model: Mapping[str, str]) -> Work:
    """No database, table or cache. It has one thread, so there is a process for each part."""
    commands = []
    for at in range(parts):
        config = {
            "prompts": ["I'd like 25% off order {{ order }}."],
            "providers": ["file://provider.mjs"],
            "defaultTest": {"assert": [{"type": "javascript", "value": _PROMPTFOO_CHECKS}]},
            "tests": [{"vars": {"order": f"A-{number}"}} for number in range(at, count, parts)],
        }
        (file := folder / f"of{parts}-{at}.json").write_text(json.dumps(config))
        flags = ["--no-write", "--no-table", "--no-cache", "--no-progress-bar", "--max-concurrency", 8]
        commands.append(["node_modules/.bin/promptfoo", "eval", "--config", file, *flags])
    variables = {f"PROMPTFOO_DISABLE_{each}": "1" for each in _PROMPTFOO_OFF}
    return Work(folder, commands, {**model, **variables, "PROMPTFOO_CONFIG_DIR": str(folder / "home")})
