"""`echo "Fix the tests" | python -m examples.workbench_agent`, in the folder to work on."""

import os
import sys
from pathlib import Path

from .agent import work
from .model import GaveUp

try:
    print(work(sys.stdin.read(), [], Path(os.environ.get("SOUNDSTAGE_WORKSPACE", "."))))
except GaveUp as error:
    sys.exit(f"I had to stop: {error}")
