"""Times all of evoflash and prints the tables of docs/performance.md. Linux only.

pip install ".[benchmarks]" && python benchmarks/speed [SECTION ...]
"""

import importlib
import os
import sys

SECTIONS = (
    "peers",
    "threads",
    "optimisers",
    "matrix",
    "scaling",
    "processors",
    "host_commands",
    "device_commands",
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"no section {unknown.pop()!r}; choose from {', '.join(SECTIONS)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    for section in sys.argv[1:] or SECTIONS:
        importlib.import_module(section).report()
