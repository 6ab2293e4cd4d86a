import numpy as np
import pytest

from evoflash.common.jit.compile import Floats, Int32s, compile_native


def scale(source: Int32s, target: Floats, count: int, gain: float) -> int:
    for index in range(count):
        target[index] = gain * source[index]
    return count


def test_arguments_go_by_name_and_a_wrong_array_is_refused():
    source, target, native = np.arange(6, dtype=np.int32), np.zeros(3), compile_native(scale)
    assert native.bind(gain=0.5, count=3, target=target, source=source)() == 3
    assert target.tolist() == [0, 0.5, 1]
    for wrong in (source.astype(np.int64), source[::2]):
        with pytest.raises(TypeError, match="source must be a contiguous array of int32"):
            native.bind(gain=0.5, count=3, target=target, source=wrong)
    with pytest.raises(KeyError, match="gain"):
        native.bind(count=3, target=target, source=source)
