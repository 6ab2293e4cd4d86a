"""Compiles exported C with the real compiler, and runs it."""

import subprocess
import sys

import pytest

from support.exports.c_exports import WARNINGS

TRAP_UNDEFINED = ["-O0", "-fsanitize=undefined,implicit-conversion", "-fsanitize-trap=all"]

# A line of input is a controller's number, then 0 to reset it, 1 and a row to step it, or 2 and a row to
# step it with one buffer for inputs and outputs. Each step prints the outputs and the checksum.
MAIN = """
#include <stdio.h>
#include <string.h>
%(includes)s
#define SERVE(name, NAME) { \\
    static name##_state_t state; \\
    int16_t in[NAME##_INPUTS], out[NAME##_OUTPUTS], both[NAME##_INPUTS + NAME##_OUTPUTS]; \\
    if (command == 0) { memset(&state, 0x5A, sizeof state); name##_reset(&state); continue; } \\
    for (int i = 0; i < NAME##_INPUTS; i++) { if (scanf("%%hd", &in[i]) != 1) return 1; both[i] = in[i]; } \\
    if (command == 1) name##_step(&state, in, out); else name##_step(&state, both, both + 1); \\
    for (int i = 0; i < NAME##_OUTPUTS; i++) printf("%%d ", command == 1 ? out[i] : both[i + 1]); \\
    printf("%%d\\n", name##_checksum(&state)); }
int main(void)
{
    int which, command;
    while (scanf("%%d %%d", &which, &command) == 2) {
%(branches)s
    }
    return 0;
}
"""


class Workbench:
    def __init__(self, folder):
        self.folder = folder

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).write_text(text, encoding="utf-8")

    def compile(self, *arguments, tool="cc", standard="c99", warnings=WARNINGS):
        command = [sys.executable, "-m", "ziglang", tool, f"-std={standard}", *warnings, *arguments]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr[:4000]

    def gather(self, exports):
        """Writes `all.c`, one translation unit with every export: it compiles only if no symbols clash."""
        for files in exports.values():
            self.write(files)
        self.write({"all.c": "".join(f'#include "{name}.c"\n' for name in exports)})

    def link(self, names, controllers="all.c"):
        includes = "\n".join(f'#include "{name}.h"' for name in names)
        branches = "\n".join(f"if (which == {i}) SERVE({n}, {n.upper()})" for i, n in enumerate(names))
        self.write({"main.c": MAIN % {"includes": includes, "branches": branches}})
        self.compile(*TRAP_UNDEFINED, "main.c", controllers, "-o", "main")

    def build(self, exports):
        self.gather(exports)
        self.link(list(exports))

    def run(self, which, rows, *, overlap=False):
        """From a reset: for each row, the outputs and then the checksum."""
        lines = [[which, 0], *([which, 2 if overlap else 1, *row] for row in rows)]
        text = "\n".join(" ".join(map(str, line)) for line in lines)
        result = subprocess.run(
            [self.folder / "main"], input=text, capture_output=True, text=True, check=True
        )
        return [list(map(int, line.split())) for line in result.stdout.splitlines()]


@pytest.fixture
def bench(tmp_path):
    return Workbench(tmp_path)
