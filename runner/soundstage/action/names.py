"""What a suite is called in its comment and in the names of its artifacts."""

import hashlib
import os
import re

from soundstage.action.inputs import Inputs


def whole_suite(inputs: Inputs) -> str:
    """Empty for the pull request tiers of the project at the top of the repository."""
    directory = os.path.normpath(inputs.working_directory)
    project = inputs.suite or _joined("" if directory == "." else directory, inputs.config)
    return _joined(project, inputs.tier, "sweep" if inputs.sweep else "")


def suite_name(inputs: Inputs) -> str:
    """A selection is a suite of its own, so that it leaves the whole suite's comment and baseline alone."""
    return _joined(
        whole_suite(inputs),
        *sorted(inputs.paths),
        inputs.keyword and f"keyword={inputs.keyword}",
        *(f"tag={tag}" for tag in sorted(inputs.tags)),
        *(f"variant={variant}" for variant in sorted(inputs.variants)),
    )


def artifact_name(kind: str, suite: str) -> str:
    """`soundstage-KIND-SUITE`, with a hash where the suite's name does not fit as it is."""
    slug = re.sub(r"[^A-Za-z0-9_.-]+", "-", suite)[:60]
    if slug != suite:
        slug += "-" + hashlib.sha256(suite.encode("utf-8", "replace")).hexdigest()[:8]
    return f"soundstage-{kind}-{slug}" if slug else f"soundstage-{kind}"


def _joined(*parts: str) -> str:
    return " ".join(part for part in parts if part)
