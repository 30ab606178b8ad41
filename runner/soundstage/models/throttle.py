"""Bounding the calls in flight to one provider, and fewer of them after a rate limit."""

import asyncio


class Throttle:
    """A rate limit halves the bound; each full round of successes after it adds one back."""

    def __init__(self, most: int) -> None:
        self._most = self.bound = max(most, 1)
        self._in_flight = 0
        self._successes = 0
        self._freed = asyncio.Event()

    async def acquire(self, *, at_once: bool = False) -> None:
        while self._in_flight >= self.bound and not at_once:
            self._freed.clear()
            await self._freed.wait()
        self._in_flight += 1

    def release(self) -> None:
        self._in_flight -= 1
        self._freed.set()

    def limited(self, bound_when_sent: int) -> None:
        """Calls that were sent together and refused together halve the bound once."""
        self.bound = min(self.bound, max(bound_when_sent // 2, 1))
        self._successes = 0

    def succeeded(self) -> None:
        self._successes += 1
        if self._successes >= self.bound and self.bound < self._most:
            self.bound, self._successes = self.bound + 1, 0
            self._freed.set()
