"""Run our start-up hooks in each of the agent's Python processes. Python finds this file through PYTHONPATH.

This folder runs on any Python 3.7 or later, and imports nothing of ours. This file may be compiled at every
start, so the rest is in `start.py`.
"""

import os
import sys


def load_hook(name: str) -> object:
    """Load a file of this folder as the module `_soundstage_NAME`. Its bytecode goes in the run's folder."""
    path, name = f"{os.path.dirname(__file__)}/{name}.py", "_soundstage_" + name
    if name not in sys.modules:
        folder = os.environ.get("SOUNDSTAGE_BYTECODE")
        before = getattr(sys, "pycache_prefix", ""), sys.dont_write_bytecode
        sys.pycache_prefix, sys.dont_write_bytecode = folder, not folder or before[0] == ""
        # It is `importlib.machinery.SourceFileLoader`, which would take a millisecond to import.
        code = sys.modules["_frozen_importlib_external"].SourceFileLoader(name, path).get_code(name)
        sys.pycache_prefix, sys.dont_write_bytecode = before
        module = sys.modules[name] = type(sys)(name)
        module.__file__ = path
        exec(code, vars(module))
    return sys.modules[name]


load_hook("start")
