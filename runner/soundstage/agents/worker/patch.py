"""`agent.patch`: swap the body of the agent's own function for one of the world's tools.

The function object stays and only its code changes. So every name that it was imported under, and every
framework object that wraps it, reaches the world, under its own name and schema.
"""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Iterator
from functools import partial, reduce
from importlib import import_module
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from .task import Call

_SEARCH_DEPTH = 6
_CONTEXT_NAMES = {"self", "cls"}
_CONTEXT_TYPES = ("Context", "Runtime", "RunnableConfig", "Injected", "CallbackManager")


class Patch:
    def __init__(self, tool: str, target: str, call: Call) -> None:
        module, _, path = target.partition(":")
        found = reduce(getattr, path.split("."), import_module(module))
        self._tool, self._call = tool, call
        self._originals = {each: each.__code__ for each in _bodies(found, path.rpartition(".")[2], module)}
        if not self._originals:
            raise TypeError(f"`{target}` is neither a Python function nor a tool made from one")
        self._signatures = {each: inspect.signature(each) for each in self._originals}

    def apply(self, schema: dict[str, Any]) -> None:
        for function, signature in self._signatures.items():
            function.__dict__["__signature__"] = signature
            function.__code__ = _relay(self._originals[function], _Hook(self._run, signature, schema))

    def undo(self) -> None:
        for function, code in self._originals.items():
            function.__code__ = code

    def _run(self, arguments: dict[str, Any]) -> Any:
        return self._call(self._tool, arguments)


class _Hook:
    """Turns a Python call into the tool's arguments."""

    def __init__(
        self, run: Callable[[dict[str, Any]], Any], signature: inspect.Signature, schema: dict[str, Any]
    ) -> None:
        self._run, self._signature = run, signature
        self._declared, self._required = schema.get("properties") or {}, schema.get("required") or ()

    def call(self, positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
        given, arguments = self._signature.bind(*positional, **named).arguments, {}
        for name, parameter in self._signature.parameters.items():
            value = given.get(name, parameter.default)
            if value is parameter.empty or self._is_left_out(parameter, value):
                continue
            if parameter.kind == parameter.VAR_KEYWORD:
                arguments.update(value)
            elif name not in self._declared and hasattr(value, "model_dump"):
                arguments.update(value.model_dump(mode="json"))
            else:
                arguments[name] = value
        return self._run(arguments)

    async def call_async(self, positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
        import asyncio

        return await asyncio.to_thread(self.call, positional, named)

    def _is_left_out(self, parameter: inspect.Parameter, value: Any) -> bool:
        """What the framework injects, and defaults that the world's tool does not ask for."""
        if parameter.name in self._declared:
            return value is None and parameter.name not in self._required
        if parameter.name in _CONTEXT_NAMES or any(t in str(parameter.annotation) for t in _CONTEXT_TYPES):
            return True
        return value is parameter.default or not (hasattr(value, "model_dump") or _is_json(value))


def _is_json(value: Any) -> bool:
    try:
        json.dumps(value)
    except (TypeError, ValueError):
        return False
    return True


def _relay(original: CodeType, hook: _Hook) -> CodeType:
    """Code that hands its arguments to `hook`, with as many free variables as the code it replaces."""
    cells = "".join(f"_{number}, " for number in range(len(original.co_freevars)))
    is_async = original.co_flags & inspect.CO_COROUTINE
    define, call = ("async def", "await hook.call_async") if is_async else ("def", "hook.call")
    source = f"""
def outer({cells}):
    {define} relay(*positional, **named):
        hook = "hook"
        if hook is None: return ({cells})
        return {call}(positional, named)
    return relay
"""
    space: dict[str, Any] = {}
    exec(source, space)
    code: CodeType = space["outer"](*original.co_freevars).__code__
    constants = tuple(hook if each == "hook" else each for each in code.co_consts)
    return code.replace(co_consts=constants, co_name=original.co_name)


def _bodies(target: Any, name: str, module: str) -> list[FunctionType]:
    """The user's functions behind a name: the function itself, or those that a tool object was made from."""
    level, seen = [target], {id(target)}
    others: list[FunctionType] = []
    for _ in range(_SEARCH_DEPTH):
        functions = [each for each in level if isinstance(each, FunctionType) and not _wraps(each)]
        own = [each for each in functions if each.__module__ == module]
        if named := [each for each in functions if each.__code__.co_name == name]:
            return named
        others = others or own or [each for each in functions if not _is_installed(each)]
        level = list({id(p): p for each in level for p in _parts(each) if id(p) not in seen}.values())
        seen.update(map(id, level))
    return others or ([target] if isinstance(target, FunctionType) else [])


def _wraps(function: FunctionType) -> bool:
    return hasattr(function, "__wrapped__")


def _is_installed(function: FunctionType) -> bool:
    file = function.__code__.co_filename
    return "-packages" in file or file.startswith(("<", inspect.__file__.rpartition("/")[0]))


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, (type, ModuleType)):  # noqa: UP038, RUF100 - Python 3.9
        return
    if isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, partial):
        yield from (value.func, *value.args)
    elif isinstance(value, FunctionType) and not _wraps(value):
        yield from inspect.getclosurevars(value).nonlocals.values()
    else:
        yield from getattr(value, "__dict__", {}).values()
        yield from (getattr(value, slot, None) for slot in getattr(type(value), "__slots__", ()))
