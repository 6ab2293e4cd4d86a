"""Opens ports, and says what is wrong with one that gives no answer."""

import errno
import os
from urllib.parse import urlsplit

import serial

from ...common.errors import DeviceError, InputError
from ...firmware.hardware.usb_ports import is_url

# Not 1,200: at that rate many USB boards enter their bootloaders.
COMMON_BAUDS = (9_600, 19_200, 38_400, 57_600, 115_200, 230_400, 460_800, 921_600)
READ_SECONDS = 0.02
WRITE_SECONDS = 4.0
REPL_WORDS = (b">>>", b"raw REPL", b"paste mode")
LOOPBACK = ("127.0.0.1", "localhost", "::1")


def open_port(port: str, baud: int) -> serial.Serial:
    try:
        return serial.serial_for_url(
            port, baud, timeout=READ_SECONDS, write_timeout=WRITE_SECONDS, exclusive=True
        )
    except (ValueError, OverflowError) as error:
        raise InputError(f"{port!r} is not a serial port or a pyserial URL: {error}") from error
    except OSError as error:
        cause = str(error.__context__ or error)
        if error.errno in (errno.EBUSY, errno.EAGAIN):
            cause = "it is busy; close the terminal, monitor or other program that has it open"
        elif error.errno in (errno.EACCES, errno.EPERM):
            cause = "no permission; join the group that owns it (often dialout or uucp), and log in again"
        raise DeviceError(f"cannot open {port}: {cause}") from error


def is_served_here(port: str) -> bool:
    """Whether a program on this computer is the far end. It may be an emulator, or a bridge to a board."""
    if is_url(port):
        return urlsplit(port).hostname in LOOPBACK
    return os.path.realpath(port).startswith(("/dev/pts/", "/dev/ttys"))


def why_no_handshake(port: str, baud: int, heard: bytes, echoed: bool, seconds: float) -> str:
    if any(word in heard for word in REPL_WORDS):
        return f"{port} shows a bare MicroPython REPL; flash the module, or reset it so that main.py runs"
    if echoed:
        return f"{port} only echoes what is sent to it; no evoflash firmware answers there"
    if not heard:
        return f"no answer from {port} in {seconds:g} s; is the board powered and flashed?"
    if heard.isascii() and (text := "".join(heard.decode().split())).isprintable() and text:
        return f"{port} runs some other program: it sends the text {heard[-40:].decode()!r}"
    return f"{port} sends garbled bytes and no sound reply; check the cable, and that it runs at {baud} baud"
