"""`python -m soundstage.action STEP`, which only `action.yml` calls."""

import os
import sys
from importlib import import_module

from soundstage.reports.github.commands import errors_annotated

if __name__ == "__main__":
    step = sys.argv[1]
    with errors_annotated():
        sys.exit(getattr(import_module(f"soundstage.action.{step}"), step)(os.environ))
