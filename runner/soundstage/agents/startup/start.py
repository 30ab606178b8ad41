"""Load each start-up hook when a process first needs it, and then the user's own `sitecustomize`."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

load_hook = sys.modules["sitecustomize"].load_hook
_patches: "dict[str, Callable[[Any], None]]" = {}


def after_import(name: str, patch: "Callable[[Any], None]") -> None:
    """Patch a module when it is imported, so that a process without it pays nothing."""
    _patches[name] = patch
    if name in sys.modules:
        patch(sys.modules[name])


class _Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name not in _patches:
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]  # type: ignore[arg-type]
        specs = (each.find_spec(name, None) for each in others if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, _patches[name])  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: "Any", patch: "Callable[[Any], None]") -> None:
        self._loader, self._patch = loader, patch

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: object) -> None:
        self._loader.exec_module(module)
        self._patch(module)


def _patch_network(module: "Any") -> None:
    getattr(load_hook("network"), "patch_" + module.__name__)(module)


def _load_hooks() -> None:
    sys.meta_path.insert(0, _Finder())  # type: ignore[arg-type]
    load_hook("bytecode")
    if "SOUNDSTAGE_PROXY" in os.environ:
        for name in ("socket", "ssl", "uvloop"):
            after_import(name, _patch_network)
    if "SOUNDSTAGE_CLOCK" in os.environ:
        # A `command` lives for one trial, so it knows from its start whether it needs a clock.
        if "SOUNDSTAGE_NOW" in os.environ or "SOUNDSTAGE_SESSION_ID" not in os.environ:
            load_hook("clock").install(after_import)
        after_import("random", lambda random: load_hook("clock").seed_random(random))
    load_hook("loaded")
    for name in ("debug", "reads"):
        if "SOUNDSTAGE_" + name.upper() in os.environ:
            load_hook(name)


def _load_users_own() -> None:
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


# Left on the path, this folder would hide the agent's own modules of the same names.
sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
if sys.hexversion >= 0x03070000:
    _load_hooks()
_load_users_own()
