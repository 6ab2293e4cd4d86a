"""Times all of evoflash and prints the tables of docs/results/performance.md. Linux only.

pip install ".[benchmarks]" && python benchmarks/speed [SECTION ...]
"""

import importlib
import os
import subprocess
import sys

SECTIONS = (
    "peers",
    "threads",
    "optimisers",
    "matrix",
    "scaling",
    "processors",
    "body_rollouts",
    "body_runs",
    "host_commands",
    "device_commands",
)

if __name__ == "__main__":
    chosen = sys.argv[1:] or SECTIONS
    if unknown := set(chosen) - set(SECTIONS):
        sys.exit(f"no section {unknown.pop()!r}; choose from {', '.join(SECTIONS)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    if len(chosen) == 1:
        importlib.import_module("peers.compare" if chosen[0] == "peers" else chosen[0]).report()
    else:
        for section in chosen:  # each in a process of its own, so that none pays for another's heap
            subprocess.run([sys.executable, sys.argv[0], section], check=True)
