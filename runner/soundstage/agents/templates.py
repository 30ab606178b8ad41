"""`{{ name }}` in the agent's settings. Values are put in once and never read as templates themselves."""

import json
import re
from collections.abc import Mapping
from typing import Any

from soundstage.core.errors import ScenarioError, suggest

_NAME = re.compile(r"\{\{\s*([A-Za-z_][\w.-]*)\s*\}\}")


def fill(template: str, names: Mapping[str, Any]) -> str:
    def text(found: re.Match[str]) -> str:
        value = _look_up(found[1], names)
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    return _NAME.sub(text, template)


def fill_json(template: Any, names: Mapping[str, Any]) -> Any:
    """Like `fill` at any depth, and a lone name keeps its type."""
    if isinstance(template, dict):
        return {key: fill_json(value, names) for key, value in template.items()}
    if isinstance(template, list):
        return [fill_json(value, names) for value in template]
    if not isinstance(template, str):
        return template
    lone = _NAME.fullmatch(template)
    return _look_up(lone[1], names) if lone else fill(template, names)


def names_in(template: Any) -> list[str]:
    return _NAME.findall(template if isinstance(template, str) else json.dumps(template))


def _look_up(name: str, names: Mapping[str, Any]) -> Any:
    if name not in names:
        hint = suggest(name, names) or f"The names are {', '.join(sorted(names))}."
        raise ScenarioError(f"the agent's settings use `{{{{ {name} }}}}`, which does not exist here. {hint}")
    return names[name]
