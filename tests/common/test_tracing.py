import importlib.util
from fractions import Fraction

import numpy as np
import pytest

from evoflash.common.jit.compile import Float32s, compile_native
from evoflash.common.jit.fingerprint import fingerprint
from evoflash.common.jit.tracing.floats import Real
from evoflash.common.jit.tracing.flow import Int, counting, trace, traced
from evoflash.common.jit.tracing.records import Memory, Shared, moved
from evoflash.common.jit.vectors import LANES


class Sum(Shared):
    a: Real
    b: Real
    c: Real
    result: Real


@traced
def _multiply_and_subtract(work):
    for first in counting(0, LANES, trace.get().width):
        rows = Sum(Memory(None, None, moved(work, first), None), 0)
        rows.result = rows.c - rows.a * rows.b
    return Int(0)


def multiply_and_subtract(work: Float32s) -> int:
    return _multiply_and_subtract((work,))


def test_a_product_and_a_sum_are_rounded_once():
    work = np.random.default_rng(0).normal(size=(4, LANES)).astype(np.float32)
    work[2] = work[0] * work[1]
    compile_native(multiply_and_subtract).bind(work=work)()
    exact = [Fraction(c) - Fraction(a) * Fraction(b) for a, b, c, _ in work.T.tolist()]
    assert any(exact)
    assert work[3].tolist() == exact


def test_python_cannot_branch_on_what_is_known_only_at_run_time():
    @traced
    def branches(count):
        return count if count > 0 else Int(0)

    def entry(count: int) -> int:
        return branches((count,))

    with pytest.raises(TypeError, match="use `when`"):
        compile_native(entry)


def test_the_fingerprint_covers_the_files_beside_a_traced_function(tmp_path):
    (tmp_path / "kernel.py").write_text("def body(): pass")
    (tmp_path / "helper.py").write_text("GAIN = 1")
    spec = importlib.util.spec_from_file_location("kernel", tmp_path / "kernel.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    before = fingerprint(traced(module.body)).digest
    (tmp_path / "helper.py").write_text("GAIN = 2")
    assert fingerprint(traced(module.body)).digest != before
