"""Runs a benchmark as its users do, in a process of its own."""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def benchmark(script, *arguments, stdin=""):
    """What it prints. A warning fails it, as it would a test."""
    command = [sys.executable, "-W", "error", BENCHMARKS / script, *map(str, arguments)]
    finished = subprocess.run(command, input=stdin, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(finished.stderr)
    return finished.stdout


def table_rows(printed):
    """The cells of a Markdown table, below its head."""
    lines = [line for line in printed.splitlines() if line.startswith("|")][2:]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
