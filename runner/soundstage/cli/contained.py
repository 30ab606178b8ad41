"""The command as the container of `--isolation run` starts it."""

import io
import os
import signal
import sys
import time
from contextlib import suppress

from soundstage.cli.main import cli
from soundstage.cli.options import ALREADY_ISOLATED
from soundstage.isolation.guest import TERMINALS, find_certificates, settle_in
from soundstage.system.environment import NETWORK

_SECONDS_TO_STOP = 30


class _Relayed(io.TextIOWrapper):
    """A pipe whose far end may be a terminal. A real one would merge the streams and hold stdin open."""

    terminal = False

    def isatty(self) -> bool:
        return self.terminal


def _stop_when_abandoned() -> None:
    """Stdin ends when the command outside is killed, and a live run must not go on spending."""
    runner = os.getpid()
    if parent := os.fork():
        os.waitpid(parent, 0)
        return
    # A grandchild, so that the runner does not take it for one of the agent's processes.
    if os.fork() == 0:
        os.closerange(1, 3)
        with suppress(OSError):
            os.read(0, 1)
            os.kill(runner, signal.SIGTERM)
            time.sleep(_SECONDS_TO_STOP)
            os.kill(runner, signal.SIGKILL)
    os._exit(0)


def main() -> None:
    _stop_when_abandoned()
    settle_in()
    if os.environ[NETWORK] != "none":
        find_certificates()
    sys.path += filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    for name in ("stdout", "stderr"):
        stream = _Relayed(getattr(sys, name).buffer, "utf-8", "backslashreplace", line_buffering=True)
        stream.terminal = name in os.environ[TERMINALS]
        setattr(sys, name, stream)
    cli(prog_name="soundstage", obj=ALREADY_ISOLATED)


if __name__ == "__main__":
    main()
