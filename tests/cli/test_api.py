import subprocess
import sys

from evoflash import api


def test_every_name_loads():
    names = [name for name in dir(api) if not name.startswith("_")]
    assert {"evolve", "hil", "InputError"} < set(names)
    assert [getattr(api, name).__name__ for name in names] == names


def test_help_loads_no_heavy_library():
    script = (
        "import sys, evoflash.cli.main; print(*{'numpy', 'pydantic', 'jinja2', 'serial'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", script]).strip() == b""


def test_a_script_that_only_inspects_loads_no_compiler(three_carts):
    script = "import sys; from evoflash import api; api.inspect(sys.argv[1]); print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-P", "-c", script, three_carts.path]).strip() == b"False"


def test_the_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "evoflash", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in loaded
    assert loaded.isdisjoint({"jinja2", "matplotlib", "numba", "numpy", "pydantic"})
