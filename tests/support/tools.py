"""System tools that some tests need."""

import os
import shutil

import pytest


def require(*programs):
    """A missing tool skips the test for a user. In CI, which installs them all, it is a failure."""
    missing = ", ".join(program for program in programs if shutil.which(program) is None)
    if missing:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"not installed: {missing}")
