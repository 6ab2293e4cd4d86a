import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from support.command_line import evoflash, evoflash_json

ROOT = Path(__file__).parents[2]
FOLDERS = ("circuit", "cli", "codegen", "common", "evolve", "firmware", "hil", "reports")


def test_a_wheel_holds_every_source_and_runs_the_main_job(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in (*ROOT.glob("*.py"), ROOT / "py.typed"):
        shutil.copy(file, source)
    shipped = {
        f"evoflash/{path.relative_to(source).as_posix()}" for path in source.rglob("*") if path.is_file()
    }
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-P", "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert shipped - set(wheel.namelist()) == set()
        wheel.extractall(site)

    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = [sys.executable, "-c", "import evoflash; print(evoflash.__file__)"]
    assert subprocess.check_output(where, text=True, **options).startswith(str(site))
    own = shutil.copytree(ROOT / "examples/own-family", tmp_path / "own")
    assert evoflash_json(
        "run", own / "experiment.toml", "--out", own, "--set", "search.evaluations=50", **options
    )["passed"]
    assert evoflash("init", **options).returncode == 0
    assert evoflash_json(
        "run", "experiment.toml", "--out", "out", "--set", "search.evaluations=5", **options
    )["passed"]
