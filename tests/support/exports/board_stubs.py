"""Checks MicroPython sources against the stubs of a board."""

import shutil
import subprocess
import sys
from pathlib import Path

from support.tools import require


def type_check(folder):
    """The files in the folder that have errors, and all that mypy said."""
    require("micropython")
    stubs = Path(shutil.which("micropython")).resolve().parents[1] / "typings"
    if not stubs.is_dir():
        require("micropython-rp2-stubs")  # .ci/run puts them there, where they hide nothing of the host's
    (folder / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {stubs}\ncustom_typeshed_dir = {stubs}\nno_site_packages = True\n"
        "follow_imports = silent\nfollow_imports_for_stubs = True\ncheck_untyped_defs = True\n"
    )
    result = subprocess.run([sys.executable, "-m", "mypy", "."], cwd=folder, capture_output=True, text=True)
    faulted = {line.split(":")[0] for line in result.stdout.splitlines() if ": error:" in line}
    return faulted, result.stdout + result.stderr
