"""Why the board started. Most ports go on reporting power-on after a soft reset, so that needs proof."""

import time

import ef_config as config
import machine
from ef_protocol import RESET_OTHER, RESET_POWER, RESET_WATCHDOG

LONGEST_BOOT_MS = 5000
MARK = b"evof"


def reset_cause() -> int:
    """Call it once, and early."""
    reported = machine.reset_cause()
    ran_before = config.AUTOSTART_MS > 0 and _leave_mark()
    if reported == machine.WDT_RESET:
        return RESET_WATCHDOG
    # The clock runs on through a soft reset, also one from a program that left no mark.
    is_fresh = not ran_before and time.ticks_ms() < LONGEST_BOOT_MS  # type: ignore[operator]
    return RESET_POWER if reported == machine.PWRON_RESET and is_fresh else RESET_OTHER


def _leave_mark() -> bool:
    """Whether it may have been there already, in memory that only a loss of power clears."""
    backup = getattr(machine, "mem_backup", None)
    if backup is None:
        return True
    memory, was_there = backup(), True
    middle = len(memory) // 2  # bootloaders use the two ends
    for offset in range(min(len(MARK) // memory.itemsize, len(memory) - middle)):
        was_there = was_there and memory[middle + offset] == MARK[offset]
        memory[middle + offset] = MARK[offset]
    return was_there
