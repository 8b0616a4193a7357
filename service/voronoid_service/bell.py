"""Wakes those who wait for news of a model."""

import asyncio

_DELAY_SECONDS = 0.1


class Bell:
    """It sounds a moment after it is rung, once for all rings meanwhile, so a busy model wakes nobody often."""

    def __init__(self) -> None:
        self.next_sound = asyncio.Event()
        """Take it before looking at the model, and wait for it afterwards. Then no news slips in between."""
        self._loop = asyncio.get_running_loop()
        self._rung = False

    def ring(self) -> None:
        """Safe to call from any thread. It costs the same however many wait."""
        if not self._rung:
            self._rung = True
            self._loop.call_soon_threadsafe(self._loop.call_later, _DELAY_SECONDS, self._sound)

    def _sound(self) -> None:
        self._rung = False
        self.next_sound.set()
        self.next_sound = asyncio.Event()
