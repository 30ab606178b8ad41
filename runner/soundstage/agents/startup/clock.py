"""Gives a Python process the trial's time and random seed, which `agents/clock.py` keeps in a file.

The clock stands still, so that a prompt is the same every time. It runs only for code that keeps reading it,
so that a loop which waits for a deadline ends. Monotonic clocks are untouched.
"""

from __future__ import annotations

import mmap
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

    AfterImport = Callable[[str, Callable[[Any], None]], None]

STILL_SECONDS = 0.5
"""How long the same code must keep reading the clock before it runs."""
STILL_ROUNDS = 20
"""Code that reads it between more model calls than this sees a second pass with each further call."""
_FRAMES = 12
_IMPORTING = "<frozen importlib._bootstrap>"
_LIBRARY = ("site-packages", "dist-packages", "<frozen ", os.path.dirname(os.__file__))
_replaced: list[object] = []
"""The real methods, which Python's caches hold without owning them."""


class Clock:
    def __init__(self, start: float, offset: int | None = None) -> None:
        """`offset` is that of local time, in seconds, where the process's own time zone is not to be used."""
        self.start, self.offset = start, offset
        self.round = 0
        """It goes up with each model call."""
        self._since = 0.0
        self._readers: dict[object, tuple[int, int, int]] = {}
        self._readers_in_file: dict[str, int] = {}

    def read(self, frames: list[FrameType], *, calendar: bool) -> float:
        """The time for the code with this stack. A new reader sets the clock back to its start."""
        stack = tuple((id(frame.f_code), frame.f_lasti) for frame in frames)
        if stack not in self._readers:
            file = frames[0].f_code.co_filename if frames and not calendar else ""
            number = self._readers_in_file[file] = self._readers_in_file.get(file, -1) + 1
            self._readers[stack] = (-1, 0, number)
        last_round, rounds, number = self._readers[stack]
        if last_round != self.round:
            rounds += 1
            self._readers[stack], self._since = (self.round, rounds, number), time.monotonic()
        waited = max(0.0, time.monotonic() - self._since - STILL_SECONDS) + max(0, rounds - STILL_ROUNDS)
        # Timestamps from two lines are a microsecond apart, since programs divide by their difference.
        return self.start + waited + (0 if calendar else number / 1e6)


class _Replacement:
    """Stands in for a built-in function. Unlike a `def`, it does not become a method when put in a class."""

    def __init__(self, module: str, real: Any, function: Callable[..., Any]) -> None:
        self.__module__, self.__wrapped__, self._function = module, real, function

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __reduce__(self) -> str:
        return str(self.__wrapped__.__name__)


def _at_once(name: str, patch: Callable[[Any], None]) -> None:
    patch(__import__(name))


def replace_clock(
    current: Callable[[list[FrameType], bool], Clock | None], after_import: AfterImport = _at_once
) -> None:
    """Make `time` and `datetime` read the clock that `current` gives, or the real one when it gives none."""
    real = dict(vars(time))

    def read(calendar: bool = True) -> tuple[float, int | None]:
        frames = _callers()
        clock = current(frames, calendar)
        return (clock.read(frames, calendar=calendar), clock.offset) if clock else (real["time"](), None)

    def time_ns() -> int:
        frames = _callers()
        clock = current(frames, False)
        return round(clock.read(frames, calendar=False) * 1e6) * 1000 if clock else int(real["time_ns"]())

    def localtime(seconds: float | None = None) -> Any:
        seconds, offset = read() if seconds is None else (seconds, None)
        return real["localtime"](seconds) if offset is None else real["gmtime"](seconds + offset)

    functions: dict[str, Callable[..., Any]] = {
        "time": lambda: read(calendar=False)[0],
        "time_ns": time_ns,
        "localtime": localtime,
        "gmtime": lambda seconds=None: real["gmtime"](read()[0] if seconds is None else seconds),
        "ctime": lambda seconds=None: real["asctime"](localtime(seconds)),
        "asctime": lambda *moment: real["asctime"](*(moment or [localtime()])),
        "strftime": lambda pattern, *moment: real["strftime"](pattern, *(moment or [localtime()])),
    }
    for name, function in functions.items():
        setattr(time, name, _Replacement("time", real[name], function))
    after_import("_datetime", lambda datetime: _replace_methods(datetime, read, localtime))


def _replace_methods(
    datetime: Any, read: Callable[[], tuple[float, int | None]], localtime: Callable[[], Any]
) -> None:
    """The classes stay the real ones, which pydantic and other compiled code check for."""
    import gc

    def now(cls: Any, tz: Any = None) -> Any:
        seconds, offset = read()
        if tz is None and offset is not None:
            return cls.fromtimestamp(seconds + offset, datetime.timezone.utc).replace(tzinfo=None)
        return cls.fromtimestamp(seconds, tz)

    def utcnow(cls: Any) -> Any:
        return now(cls, datetime.timezone.utc).replace(tzinfo=None)

    def today(cls: Any) -> Any:
        return now(cls) if issubclass(cls, datetime.datetime) else cls(*localtime()[:3])

    for owner, method in ((datetime.datetime, now), (datetime.datetime, utcnow), (datetime.date, today)):
        attributes = gc.get_referents(vars(owner))[0]
        _replaced.append(attributes[method.__name__])
        attributes[method.__name__] = classmethod(method)
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()


def _callers() -> list[FrameType]:
    frames: list[FrameType] = []
    frame: FrameType | None = sys._getframe()
    while frame and len(frames) < _FRAMES:
        if frame.f_globals is not globals():
            frames.append(frame)
        frame = frame.f_back
    return frames


class _Trial:
    """This process's view of the runner's file."""

    def __init__(self) -> None:
        self._path = ""
        self._view: mmap.mmap | bytes = b""
        self._text = b""
        self._number = self._now = self._seed = ""
        self._clock: Clock | None = None
        self._seeded = False
        self._notes: set[str] = set()

    def refresh(self) -> None:
        # A forked worker gets its own variables after this module has run.
        if os.environ.get("SOUNDSTAGE_CLOCK", self._path) != self._path:
            self._path, self._text, self._number, self._notes = os.environ["SOUNDSTAGE_CLOCK"], b"", "", set()
            try:
                with open(self._path, "rb") as file:
                    self._view = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            except (OSError, ValueError):
                self._view = b""
        text = self._view[:]
        if text == self._text:
            return
        model_round, number, self._now, start, offset, zone, self._seed = text.decode().split()
        if number != self._number:
            self._clock = None if self._now == "-" else Clock(float(start))
            self._number, self._seeded = number, False
            _set_variables(self._now, start, offset, zone)
        if self._clock:
            self._clock.round = int(model_round)
        self._text = text

    def clock(self, frames: list[FrameType], calendar: bool) -> Clock | None:
        """The trial's clock. A time that the agent may keep for later trials is reported to the runner.

        What a library reads while it is imported does not count: many do, and no prompt shows it.
        """
        self.refresh()
        files = [frame.f_code.co_filename for frame in frames]
        if self._seed == "-" or _IMPORTING in files:
            readers = files[: files.index(_IMPORTING)] if _IMPORTING in files else files
            for file in readers if calendar else readers[:1]:
                if not any(part in file for part in _LIBRARY):
                    self.note("kept=" + self._now)
        return self._clock

    def note(self, word: str) -> None:
        if word not in self._notes:
            self._notes.add(word)
            self._append("notes", word + "\n")

    def seed(self, generator: Any) -> None:
        """Seed at the first use in each trial. Each process takes the next number, so no two draw alike."""
        self.refresh()
        if not self._seeded and self._seed not in ("", "-"):
            self._seeded = True
            generator.seed(f"{self._seed}/{self._append('seeded', '.')}")

    def forked(self) -> None:
        self._seeded = False

    def _append(self, kind: str, text: str) -> int:
        try:
            with open(f"{os.path.dirname(self._path)}.{kind}", "ab", buffering=0) as file:
                file.write(text.encode())
                return file.tell()
        except OSError:
            return 0


def _set_variables(now: str, start: str, offset: str, zone: str) -> None:
    if os.environ.get("SOUNDSTAGE_NOW", "-") != now:
        for name, value in (("SOUNDSTAGE_NOW", now), ("TZ", zone)):
            if value == "-":
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        time.tzset()
    if (
        offset != "-"
        and os.environ.get("TZ") == zone
        and time.localtime(float(start)).tm_gmtoff != int(offset)
    ):
        # This machine has no time zone database. POSIX counts westwards.
        hours, minutes = divmod(abs(int(offset)) // 60, 60)
        east, west = "+-" if int(offset) > 0 else "-+"
        name = f"{east}{hours:02}" + (f"{minutes:02}" if minutes else "")
        os.environ["TZ"] = f"<{name}>{west}{hours}:{minutes:02}"
        time.tzset()


def seed_random(random: Any) -> None:
    # A module of the agent's own may have this name.
    generator = getattr(getattr(random, "random", None), "__self__", None)
    if generator is None:
        return

    def seeded(real: Any) -> _Replacement:
        def draw(*arguments: Any, **keywords: Any) -> Any:
            _trial.seed(generator)
            return real(*arguments, **keywords)

        return _Replacement("random", real, draw)

    for name in random.__all__:
        if getattr(getattr(random, name), "__self__", None) is generator:
            setattr(random, name, seeded(getattr(random, name)))
    os.register_at_fork(after_in_child=_trial.forked)


def follow_trial() -> None:
    """Take the current trial's time, and tell the runner that this process needs no restart for that."""
    _trial.refresh()
    _trial.note("follows")


def _follow_at_each_connection() -> None:
    """A service gets each turn over a new connection."""
    import socket

    real_accept = socket.socket.accept

    def accept(self: socket.socket) -> Any:
        accepted = real_accept(self)
        follow_trial()
        return accepted

    socket.socket.accept = accept  # type: ignore[method-assign]


def _restart_without_faketime(library: str) -> None:
    """Under libfaketime 0.9.10, Python's `time.sleep` raises an error."""
    os.environ["LD_PRELOAD"] = os.environ.get("LD_PRELOAD", "").replace(library, "").strip(":")
    with open("/proc/self/cmdline", "rb") as file:
        arguments = file.read().split(b"\0")[:-1]
    os.execv(sys.executable, [os.fsencode(sys.executable), *arguments[1:]])


def install(after_import: AfterImport) -> None:
    if "SOUNDSTAGE_FAKETIME" in os.environ:
        _restart_without_faketime(os.environ.pop("SOUNDSTAGE_FAKETIME"))
    _trial.refresh()
    replace_clock(_trial.clock, after_import)
    if "PORT" in os.environ:
        _follow_at_each_connection()


_trial = _Trial()
