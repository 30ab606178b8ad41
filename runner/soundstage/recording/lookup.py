"""Finding the fixtures that a command line names."""

import os
from pathlib import Path

from soundstage.core.errors import Problem, SoundstageError, suggest
from soundstage.recording.folder import fixture_files
from soundstage.recording.inventory import find_fixtures
from soundstage.scenario.config import Config, load_config
from soundstage.scenario.spec.selftest import SELFTEST
from soundstage.scenario.suite import Suite, load_suite
from soundstage.system.files import shown


def fixture_suite(project: Config) -> Suite:
    """The self-test's scenarios ship in the package, and its fixtures are no orphans."""
    return load_suite(project, selftest=(project.fixtures / SELFTEST).is_dir())


def named_recording(given: str, config: Path | None) -> Path:
    path = Path(given)
    if not (path.is_file() or fixture_files(path)):
        path = named_place(given, load_config(config))
    if not (path.is_file() or fixture_files(path)):
        raise SoundstageError(Problem("holds no fixture", shown(path), hint="Name one scenario's fixture."))
    return path


def named_place(given: str, project: Config) -> Path:
    path = Path(os.path.abspath(given))
    for each in (path, Path(os.path.normpath(project.fixtures / given))):
        if each.is_relative_to(project.fixtures) and each.exists():
            return each
    known = [fixture.label for fixture in find_fixtures(project, fixture_suite(project))]
    raise SoundstageError(Problem(f"there is no fixture `{given}`", hint=suggest(given, known)))
