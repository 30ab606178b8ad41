"""`container:`."""

from soundstage.scenario.spec.base import Section


class ContainerSpec(Section):
    """Where the agent's dependencies come from under `--isolation`."""
