"""`${NAME}` in settings, filled in from the runner's environment."""

import re
from collections.abc import Mapping

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")


def expand(text: str, environ: Mapping[str, str]) -> str:
    """`${NAME:-default}` has a default for when NAME is unset or empty. Raises `KeyError(NAME)` without one."""
    return VARIABLE.sub(
        lambda found: environ[found[1]] if found[2] is None else environ.get(found[1]) or found[2], text
    )
