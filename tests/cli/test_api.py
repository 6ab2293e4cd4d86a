import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from evoflash import api


def test_the_names_that_a_type_checker_sees_are_those_that_load():
    imports = [
        node for node in ast.walk(ast.parse(Path(api.__file__).read_text())) if getattr(node, "level", 0)
    ]
    seen = {name.asname: f"evoflash.{node.module}" for node in imports for name in node.names}
    assert sorted(seen) == api.__all__ == dir(api)
    for name, module in seen.items():
        assert getattr(api, name) is getattr(import_module(module), name)
    with pytest.raises(AttributeError, match="evolv"):
        api.evolv  # noqa: B018


def test_a_script_that_only_inspects_loads_no_compiler(three_carts):
    script = "import sys; from evoflash import api; api.inspect(sys.argv[1]); print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-P", "-c", script, three_carts.path]).strip() == b"False"
