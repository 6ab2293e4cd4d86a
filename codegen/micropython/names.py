"""Which names a MicroPython module can have."""

import keyword
import re

from ...common.errors import InputError

MAX_NAME_LENGTH = 48

# Built into stock firmware, or frozen into it. Most can also be imported with a leading "u".
_BUILT_IN = """
    aioespnow alif apa106 array asyncio binascii bluetooth btree builtins cmath collections cryptolib ctypes
    deflate dht ds18x20 errno esp esp32 espnow ffi flashbdev framebuf gc hashlib heapq inisetup io json lwip
    machine marshal math microbit micropython mimxrt mip neopixel network nrf ntptime onewire openamp os
    platform pyb random re requests rp2 samd select socket ssl stm string struct sys termios time tls vfs
    weakref webrepl websocket zephyr zlib
"""
_RUN_AT_START = ("boot", "main")


def check_module_name(name: str) -> None:
    built_in = _BUILT_IN.split()
    folded = name.lower()  # a board's FAT file system ignores case
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        reason = "is not a module name: use ASCII letters, digits and underscores, and start with a letter"
    elif len(name) > MAX_NAME_LENGTH:
        reason = f"is longer than {MAX_NAME_LENGTH} characters"
    elif keyword.iskeyword(name):
        reason = "is a Python keyword"
    elif folded in built_in or folded.removeprefix("u") in built_in:
        reason = "is a built-in module of MicroPython"
    elif folded in _RUN_AT_START:
        reason = "is a file that a board runs at start-up, and would replace yours"
    else:
        return
    raise InputError(f"the name {name!r} {reason}")
