"""Instances of a Python world that share nothing changeable with each other."""

import copy
from functools import lru_cache
from typing import Any

from soundstage.core.errors import ScenarioError
from soundstage.scenario.state.shared import FROZEN

_CONTAINERS = dict | list | set


def fresh_instance(cls: type) -> Any:
    instance = _construct(cls)
    if _shares_data(cls):
        vars(instance).update(copy.deepcopy(_data_of(instance), {id(instance): instance}))
    return instance


def require_class_untouched(cls: type) -> None:
    """A tool that writes to the class itself would pass its change on to other trials."""
    for name, (owner, original) in _class_data(cls).items():
        if isinstance(original, _CONTAINERS | int | float | str) and vars(owner).get(name) != original:
            setattr(owner, name, copy.deepcopy(original))
            raise ScenarioError(
                f"`{owner.__name__}.{name}` is shared by all trials; change `self.{name}` instead"
            )


def _construct(cls: Any) -> Any:
    instance = cls.__new__(cls)
    vars(instance).update(copy.deepcopy({name: value for name, (_, value) in _class_data(cls).items()}))
    instance.__init__()
    return instance


@lru_cache(maxsize=256)
def _class_data(cls: type) -> dict[str, tuple[type, Any]]:
    """Each data attribute of the class, with the class that defines it, as first seen."""
    found = {name: (owner, value) for owner in reversed(cls.__mro__) for name, value in vars(owner).items()}
    return copy.deepcopy({name: entry for name, entry in found.items() if _is_data(name, entry[1])})


def _is_data(name: str, value: Any) -> bool:
    if name == "state":
        return not hasattr(value, "__get__")
    return not name.startswith("__") and isinstance(value, _CONTAINERS | int | float | str)


def _data_of(instance: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(instance).items() if _is_data(name, value)}


@lru_cache(maxsize=256)
def _shares_data(cls: type) -> bool:
    """Whether `__init__` hands every instance the same object, as `self.state = DEFAULTS` does."""
    first, second = _data_of(_construct(cls)), _data_of(_construct(cls))
    return not _changeable_parts(first).isdisjoint(_changeable_parts(second))


def _changeable_parts(root: Any) -> set[int]:
    seen, waiting = set(), [root]
    while waiting:
        value = waiting.pop()
        if id(value) in seen or type(value) in FROZEN:
            continue
        if hasattr(value, "__dataclass_fields__") or hasattr(value, "__pydantic_fields_set__"):
            value = getattr(value, "__dict__", None)
        if isinstance(value, _CONTAINERS):
            seen.add(id(value))
            waiting.extend(dict.values(value) if isinstance(value, dict) else value)
    return seen
