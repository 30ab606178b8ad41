"""What shapes a live trial beside its scenario. A run is resumed only while that stays the same."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from soundstage.core.errors import SoundstageError
from soundstage.core.plan import PlannedTrial
from soundstage.scenario.agent import resolve_agent
from soundstage.scenario.config import Config
from soundstage.scenario.spec.agent import AgentSpec

_SHAPING_KEYS = ("agent", "user_model", "providers", "services", "hooks", "limits")


def describe_setup(config: Config, trials: Sequence[PlannedTrial]) -> dict[str, str]:
    """A hash for each part, under the name that a refusal gives it."""
    spec = config.spec
    keys = [*_SHAPING_KEYS, *(["judge"] if any(trial.tier == "judge" for trial in trials) else [])]
    parts = {f"`{key}`": spec.model_dump_json(include={key}, exclude_defaults=True).encode() for key in keys}
    for variant in dict.fromkeys(trial.variant for trial in trials):
        if variant:
            parts[f"`variants.{variant}`"] = spec.variants[variant].model_dump_json().encode()
        with suppress(SoundstageError):  # The config may leave the agent to its scenarios.
            parts |= dict(_named_files(resolve_agent(config, None, variant), config.root))
    return {name: digest(part) for name, part in parts.items()}


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _named_files(agent: AgentSpec, root: Path) -> Iterator[tuple[str, bytes]]:
    """The project's own files that the `agent:` block names. What they import cannot be known."""
    words = agent.command.split() if isinstance(agent.command, str) else agent.command or []
    module = (agent.entry or "").rpartition(":")[0]
    for name in (*words, agent.prompt or "", module, f"{module.replace('.', '/')}.py"):
        if not os.path.isabs(name) and os.path.isfile(root / name):
            with suppress(OSError):
                yield name, (root / name).read_bytes()
