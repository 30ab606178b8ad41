"""The command as the container of `--isolation run` starts it."""

import os
import sys

from soundstage.cli.main import main as run_command
from soundstage.cli.options import ALREADY_ISOLATED
from soundstage.isolation.guest import find_certificates, relay_terminals, settle_in, stop_when_abandoned
from soundstage.system.environment import NETWORK


def main() -> None:
    stop_when_abandoned()
    settle_in()
    if os.environ[NETWORK] != "none":
        find_certificates()
    sys.path += filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    relay_terminals()
    run_command(ALREADY_ISOLATED)


if __name__ == "__main__":
    main()
