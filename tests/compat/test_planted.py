import re
import subprocess
import sys

from tests.support.project import REPOSITORY, clean_environment


def test_every_planted_bug_is_caught_and_no_refactor_is():
    done = subprocess.run(
        [sys.executable, REPOSITORY / "benchmarks/planted/run.py"],
        env=clean_environment(),
        capture_output=True,
        text=True,
        check=False,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    bugs, refactors = re.search(r"(\d+) of \1 bugs caught; (\d+) of \2 refactors", done.stdout).groups()
    assert int(bugs) >= 20
    assert int(refactors) >= 5
