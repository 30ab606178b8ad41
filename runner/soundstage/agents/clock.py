"""Tells an agent's processes the trial's time and random seed, through a file that `startup/clock.*` read."""

import os
import weakref
from contextlib import suppress
from datetime import datetime
from pathlib import Path

_SIZE = 512
_NONE = "-"
# Node takes only a zone's name, and the `Etc` zones are whole hours. By minutes east of UTC.
_ZONES = {
    -570: "Pacific/Marquesas",
    -210: "America/St_Johns",
    -150: "America/St_Johns",
    0: "UTC",
    210: "Asia/Tehran",
    270: "Asia/Kabul",
    330: "Asia/Kolkata",
    345: "Asia/Kathmandu",
    390: "Asia/Yangon",
    525: "Australia/Eucla",
    570: "Australia/Darwin",
    630: "Australia/Adelaide",
    765: "Pacific/Chatham",
    825: "Pacific/Chatham",
}


class AgentClock:
    def __init__(self, folder: Path) -> None:
        """The agent reads what is in `folder`, and leaves its notes beside it."""
        self.folder, self.file = folder, folder / "trial"
        self._notes, self._seeded = f"{folder}.notes", f"{folder}.seeded"
        self.variables: dict[str, str] = {}
        """What a process that starts in this trial gets."""
        self.fixture_time: datetime | None = None
        """With `fixture_seed`, what a recording of this trial is to be replayed with."""
        self.fixture_seed: str | None = None
        self._time = [_NONE] * 4
        self._seed = self._started_at = _NONE
        self._number = self._round = 0
        self._running = False
        folder.mkdir()
        self._descriptor = os.open(self.file, os.O_WRONLY | os.O_CREAT, 0o644)
        weakref.finalize(self, os.close, self._descriptor)
        self._write()

    def set(self, now: datetime | None, seed: str, *, zone: str | None, keep_zone: bool) -> None:
        """Prepare for a trial. `zone` is the agent's usual TZ, which that of `now` replaces by default."""
        self.variables, self._time = {}, [_NONE, _NONE, _NONE, "".join((zone or "").split()) or _NONE]
        if now:
            self.variables["SOUNDSTAGE_NOW"] = now.isoformat()
            self._time[:2] = now.isoformat(), str(now.timestamp())
        if now and not keep_zone:
            offset = now.utcoffset()
            seconds = int(offset.total_seconds()) if offset else 0
            self.variables["TZ"] = _ZONES.get(seconds // 60, f"Etc/GMT{-seconds // 3600:+}")
            self._time[2:] = str(seconds), self.variables["TZ"]
        self._seed, self._running = seed, False
        self._next_phase()

    def agent_starting(self) -> None:
        self._started_at = self._time[0]

    def needs_restart(self) -> bool:
        """Whether the running agent holds another time: it read that while loading, or has no hook."""
        now = self._time[0]
        notes = set()
        with suppress(OSError), open(self._notes, "rb", buffering=0) as file:
            notes = set(file.read().decode("ascii", "replace").split())
        return bool(notes - {"follows", f"kept={now}"}) or (
            self._started_at != now and "follows" not in notes
        )

    def agent_stopped(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._notes)

    def begin(self) -> None:
        """The agent is ready: from here on its random numbers are the trial's."""
        with suppress(FileNotFoundError):
            os.unlink(self._seeded)
        self._running = True
        self._next_phase()

    def next_round(self) -> None:
        """A model was called. Code that reads the clock once between such calls is not waiting for it."""
        if self.variables:
            self._round += 1
            self._write()

    def _next_phase(self) -> None:
        self._number, self._round = self._number + 1, 0
        self._write()

    def _write(self) -> None:
        """Write in place and at one length, since the agent's processes keep the file open."""
        fields = (f"{self._round:09}", str(self._number), *self._time, self._seed if self._running else _NONE)
        os.pwrite(self._descriptor, " ".join(fields).encode().ljust(_SIZE), 0)
