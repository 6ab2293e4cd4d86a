"""Runs a flashing program, which may hang or lose its board."""

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ...common.errors import DeviceError

LONGEST_RUN_SECONDS = 180
LAST_LINES = 6


def run_flasher(name: str, command: Sequence[str], folder: Path, port: str | None = None) -> str:
    """Its output. It runs in `folder`, so that files have plain names and no stray configuration is read."""
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise DeviceError(f"cannot run {name}: {error.strerror}") from error
    with process:
        try:
            output = _output(name, process, port)
        finally:
            process.kill()
    if process.returncode != 0:
        lines = list(dict.fromkeys(filter(None, map(str.strip, output.splitlines()))))
        if "Traceback (most recent call last):" in lines:
            lines = lines[-1:]
        raise DeviceError(f"{name} failed (status {process.returncode}): {' | '.join(lines[-LAST_LINES:])}")
    return output


def _output(name: str, process: subprocess.Popen[str], port: str | None) -> str:
    """avrdude waits for ever on a port that was unplugged."""
    device = Path(port) if port and Path(port).exists() else None
    for _ in range(LONGEST_RUN_SECONDS):
        is_gone = device is not None and not device.exists()
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=1)[0]
        if is_gone:
            raise DeviceError(f"{name} failed: {port} was unplugged")
    raise DeviceError(f"{name} did not finish in {LONGEST_RUN_SECONDS} s")
