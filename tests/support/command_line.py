"""Runs the real command in a process of its own."""

import json
import subprocess
import sys

COMMAND = [sys.executable, "-PWerror", "-m", "evoflash"]


def evoflash(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )


def evoflash_json(*arguments, **options):
    finished = evoflash(*arguments, "--json", **options)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)
