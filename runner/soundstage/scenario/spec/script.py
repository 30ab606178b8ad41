"""`script:`."""

from typing import Any

from soundstage.scenario.spec.base import Section


class Step(Section):
    """What the model does with one request in the deterministic tier."""

    say: str | None = None
    call: dict[str, Any] | list[dict[str, Any]] | None = None
    error: int | None = None

    @property
    def calls(self) -> list[tuple[str, Any]]:
        """The name and arguments of each call that the step asks for."""
        groups = [self.call] if isinstance(self.call, dict) else self.call or []
        return [(name, arguments or {}) for group in groups for name, arguments in group.items()]
