"""Data that all trials share, and each trial's private view of it, copied only where it is touched."""

import copy
import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

from soundstage.core.errors import Problem, SoundstageError
from soundstage.system.files import display_path, read_text


def _refuse(*_arguments: object, **_keywords: object) -> NoReturn:
    raise RuntimeError("this value is shared between trials; change it through `state` or a copy")


class FrozenDict(dict[Any, Any]):
    """Refuses changes, so that C code which reaches past a `LazyDict` cannot leak one into other trials."""

    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return (dict, (dict(self),))


class FrozenList(list[Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return (list, (list(self),))


FROZEN = frozenset((FrozenDict, FrozenList))


def thaw(value: Any) -> Any:
    """A private, changeable copy of a frozen value. What lies below a mapping is copied when it is read."""
    if type(value) is FrozenDict:
        return LazyDict(value)
    if type(value) is FrozenList:
        return [thaw(item) for item in value]
    return value


class LazyDict(dict[Any, Any]):
    """A dict whose frozen values are thawed on their way out."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        value = dict.__getitem__(self, key)
        if type(value) in FROZEN:
            value = self[key] = thaw(value)
        return value

    def __iter__(self) -> Any:
        # Merely having this method makes `dict(x)`, `{**x}`, `copy()` and `|` go through `__getitem__`.
        return dict.__iter__(self)

    def get(self, key: Any, default: Any = None, /) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def setdefault(self, key: Any, default: Any = None, /) -> Any:
        dict.setdefault(self, key, default)
        return self[key]

    def pop(self, key: Any, /, *default: Any) -> Any:
        return thaw(dict.pop(self, key, *default))

    def popitem(self) -> tuple[Any, Any]:
        key, value = dict.popitem(self)
        return key, thaw(value)

    def values(self) -> Any:
        return dict.values(self._thawed())

    def items(self) -> Any:
        return dict.items(self._thawed())

    def __deepcopy__(self, memo: dict[int, Any]) -> "LazyDict":
        twin = memo[id(self)] = LazyDict()
        for key, value in dict.items(self):
            twin[key] = value if type(value) in FROZEN else copy.deepcopy(value, memo)
        return twin

    def _thawed(self) -> "LazyDict":
        for key, value in dict.items(self):
            if type(value) in FROZEN:
                self[key] = thaw(value)
        return self


def open_shared(path: Path) -> Any:
    """A private view of a JSON file."""
    return thaw(read_frozen(path))


def read_frozen(path: Path) -> Any:
    """A JSON file's frozen contents, read again only when the file changes."""
    try:
        status = os.stat(path)
    except OSError as error:
        raise SoundstageError(Problem(f"cannot be read: {error.strerror}", display_path(path))) from None
    return _parse(os.path.abspath(path), status.st_mtime_ns, status.st_size)


def forget_shared_files() -> None:
    _parse.cache_clear()


@lru_cache(maxsize=16)
def _parse(name: str, _modified: int, _size: int) -> Any:
    path = Path(name)
    try:
        value = json.loads(read_text(path), object_hook=_frozen_dict)
        return _frozen_list(value) if type(value) is list else value
    except json.JSONDecodeError as error:
        raise SoundstageError(
            Problem(f"is not valid JSON: {error.msg}", display_path(path), error.lineno)
        ) from None
    except (RecursionError, ValueError):
        raise SoundstageError(
            Problem("has nesting or a number too large to read", display_path(path))
        ) from None


def _frozen_dict(mapping: dict[str, Any]) -> FrozenDict:
    for key, value in mapping.items():
        if type(value) is list:
            mapping[key] = _frozen_list(value)
    return FrozenDict(mapping)


def _frozen_list(items: list[Any]) -> FrozenList:
    return FrozenList([_frozen_list(item) if type(item) is list else item for item in items])
