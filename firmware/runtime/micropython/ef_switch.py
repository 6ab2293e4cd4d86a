"""Tells a deliberate use of the arm switch from a bounce of its contact."""

import time

from ef_protocol import SWITCH_CLOSED_US, SWITCH_LONGEST_GAP_US, SWITCH_OPEN_US

NOTHING, DISARM, ARM = 0, 1, 2


class Switch:
    def __init__(self) -> None:
        self.is_off = False  # from the first open reading until it has stayed closed
        self._was_open = self._arms_on_closing = False
        self._steady_us = 0
        self._last_read = time.ticks_us()

    def read(self, is_open: bool) -> int:
        """What this reading asks of the module."""
        now = time.ticks_us()
        gap, self._last_read = time.ticks_diff(now, self._last_read), now
        if is_open != self._was_open:
            self._was_open, self._steady_us = is_open, 0
            if is_open:
                self.is_off = True
                return DISARM
        elif self._steady_us < (SWITCH_OPEN_US if is_open else SWITCH_CLOSED_US):
            self._steady_us += min(gap, SWITCH_LONGEST_GAP_US)
        elif is_open:
            self._arms_on_closing = True
        else:
            self.is_off = False
            if self._arms_on_closing:
                self._arms_on_closing = False
                return ARM
        return NOTHING
