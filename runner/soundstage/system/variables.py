"""`${NAME}` in settings, filled in from the runner's environment."""

import re
from collections.abc import Mapping

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")


def expand(text: str, environ: Mapping[str, str]) -> str:
    """`${NAME:-default}` covers an unset or empty NAME. With no default, raises `KeyError(NAME)`."""
    return VARIABLE.sub(
        lambda found: environ[found[1]] if found[2] is None else environ.get(found[1]) or found[2], text
    )
