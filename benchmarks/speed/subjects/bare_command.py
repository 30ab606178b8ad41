"""The `command` agent alone. Usage: python bare_command.py SCENARIOS"""

import subprocess
import sys

for number in range(int(sys.argv[1])):
    message = f"I'd like 25% off order A-{number}.".encode()
    done = subprocess.run(
        [sys.executable, "-IS", "command.py"], input=message, capture_output=True, check=True
    )
    assert b"manager" in done.stdout
