import math

import numpy as np
import pytest

from evoflash.circuit.arithmetic import ACTIVATIONS, ONE, SUM_LIMIT, round_shift

from support.oracle import FUNCTIONS, rounded

# Every activation is constant or periodic beyond this sweep.
SWEEP = range(-14 * ONE, 14 * ONE)
FAR = [
    sign * x
    for sign in (-1, 1)
    for x in (SUM_LIMIT - 1, *np.random.default_rng(0).integers(0, SUM_LIMIT, 500).tolist())
]
TOP = 32767 / ONE

# The real function, and the largest error allowed.
MEANINGS = {
    "identity": (lambda x: min(max(x, -TOP), TOP), 0),
    "relu": (lambda x: min(max(x, 0), TOP), 0),
    "abs": (lambda x: min(abs(x), TOP), 0),
    "tanh": (math.tanh, 0.02),
    "sigmoid": (lambda x: (1 + math.tanh(x / 2)) / 2, 0.01),
    "log2": (lambda x: math.log2(min(max(x, 2**-8), TOP)), 0.002),
    "exp2": (lambda x: 2 ** min(x, 3), 0.002),
    "gaussian": (lambda x: math.exp(-x * x), 0.001),
    "sine": (lambda x: math.sin(math.pi * x), 0.002),
    "cosine": (lambda x: math.cos(math.pi * x), 0.002),
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_equals_the_oracle_stays_in_range_and_is_near_the_real_function(name):
    function, low, high = ACTIVATIONS[name]
    real, tolerance = MEANINGS[name]
    inputs = [*SWEEP, *FAR]
    results = [function(x) for x in inputs]
    assert results == [FUNCTIONS[name](x) for x in inputs]
    assert low <= min(results) <= max(results) <= high
    assert max(abs(y / ONE - real(x / ONE)) for x, y in zip(inputs, results, strict=True)) <= tolerance


def test_halves_round_away_from_zero():
    assert [round_shift(x, 2) for x in (-7, -6, -5, -2, -1, 1, 2, 5, 6, 7)] == [
        -2,
        -2,
        -1,
        -1,
        0,
        0,
        1,
        1,
        2,
        2,
    ]
    for shift in range(30):
        half = 2**shift // 2
        near_ties = [sign * (half * k + d) for sign in (-1, 1) for k in (0, 1, 3) for d in (-1, 0, 1)]
        for x in near_ties + FAR:
            assert round_shift(x, shift) == rounded(x, shift)
