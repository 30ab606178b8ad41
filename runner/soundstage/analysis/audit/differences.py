"""How a mutant's end state differs from the good one, leaving out clock times and random ids."""

from collections.abc import Sequence
from itertools import islice

from soundstage.analysis.audit.rehearsal import Rehearsal, Take
from soundstage.analysis.phrases import counted
from soundstage.core.transcript import Change
from soundstage.scenario.checks.wording import show
from soundstage.scenario.state.paths import join_path, look_up, split_path
from soundstage.scenario.state.snapshots import changes_between

_MOST_TOLD = 3


class Yardstick:
    def __init__(self, rehearsal: Rehearsal, good: list[Take]) -> None:
        self._rehearsal, self._all_good = rehearsal, good
        self.good = good[0]
        self._volatile: set[str] = set()
        self._randomly_keyed: set[tuple[str, ...]] = set()

    def is_bad(self, take: Take, excused: Sequence[Take]) -> bool:
        """Whether it ends unlike every good take, and unlike these."""
        return all(self._between(other, take) for other in (*self._all_good, *excused))

    async def differences(self, take: Take) -> list[Change]:
        """The good calls are played again now, so that all that time alone has changed is known."""
        again = await self._rehearsal.play(self.good.conduct)
        for change in changes_between(self.good.end, again.end):
            if change.kind == "changed":
                self._volatile.add(change.path)
            else:
                self._randomly_keyed.add(split_path(change.path)[:-1])
        return self._between(self.good, take)

    def _between(self, first: Take, second: Take) -> list[Change]:
        def counts(change: Change) -> bool:
            if change.kind == "changed":
                return change.path not in self._volatile
            parent = split_path(change.path)[:-1]
            sizes = {len(look_up(take.end, parent)) for take in (first, second)}
            return parent not in self._randomly_keyed or len(sizes) > 1

        return list(filter(counts, changes_between(first.end, second.end)))


def told(differences: Sequence[Change]) -> tuple[str, ...]:
    rest = len(differences) - _MOST_TOLD
    more = [f"and {counted(rest, 'more difference')}"] if rest > 0 else []
    return (*map(_told, islice(differences, _MOST_TOLD)), *more)


def _told(change: Change) -> str:
    root, *keys = split_path(change.path)
    path = join_path(keys) if root == "state" and keys else change.path
    if change.kind == "changed":
        return f"{path} is {show(change.after, 80)}, not {show(change.before, 80)}"
    if change.kind == "added":
        return f"{path} is extra: {show(change.after, 80)}"
    return f"{path} is missing: {show(change.before, 80)}"
