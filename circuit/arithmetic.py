"""The host's fixed-point arithmetic.

Nothing here branches, so the same functions run on a Python integer and, compiled, on a vector of lanes.
Activations take and give Q12 (4096 is 1.0). Their input may be any sum below 2^30, and no
intermediate value reaches 2^30.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

Integers = Any  # an int, or sixteen of them side by side

UNIT_BITS = 12
ONE = 1 << UNIT_BITS
NARROW_MAX = 32767
SUM_LIMIT = 1 << 30

TANH_KNEE = 11264  # 2.75: from here on, tanh is 1
TANH_CUBIC = (18460, 28305, 14719)
LOG2_FLOOR = 16  # 2^-8: the smallest input whose logarithm fits 16 bits
LOG2_CUBIC = (23312, 9537, 2609)
EXP2_CUBIC = (11402, 3684, 1298)
COSINE_QUADRATIC = (20054, 3670)
LOG2_E = 5909


def clamp(value: Integers, low: Integers, high: Integers) -> Integers:
    return min(max(value, low), high)


def round_shift(value: Integers, shift: Integers) -> Integers:
    """value / 2^shift, with halves rounded away from zero."""
    half = (1 << shift) >> 1
    return (value + half + ((value >> 31) & (-half >> 31))) >> shift


def _with_sign_of(magnitude: Integers, value: Integers) -> Integers:
    sign = value >> 31
    return (magnitude ^ sign) - sign


def _tanh_of_magnitude(magnitude: Integers) -> Integers:
    a = min(magnitude, TANH_KNEE)
    inner = TANH_CUBIC[1] - (TANH_CUBIC[2] * a >> 14)
    return (TANH_CUBIC[0] - (inner * a >> 14)) * a >> 14


def identity(x: Integers) -> Integers:
    return clamp(x, -NARROW_MAX, NARROW_MAX)


def tanh(x: Integers) -> Integers:
    return _with_sign_of(_tanh_of_magnitude(abs(x)), x)


def sigmoid(x: Integers) -> Integers:
    return ONE // 2 + _with_sign_of(_tanh_of_magnitude(abs(x) >> 1) >> 1, x)


def relu(x: Integers) -> Integers:
    return clamp(x, 0, NARROW_MAX)


def absolute(x: Integers) -> Integers:
    return min(abs(x), NARROW_MAX)


def log2(x: Integers) -> Integers:
    """Inputs below 2^-8, zero and negative ones too, count as 2^-8."""
    mantissa = clamp(x, LOG2_FLOOR, NARROW_MAX)
    exponent = (mantissa & 0) + 2
    for step in (8, 4, 2, 1):
        shift = ((mantissa - (1 << (15 - step))) >> 31) & step
        mantissa = mantissa << shift
        exponent = exponent - shift
    f = mantissa - 16384
    inner = LOG2_CUBIC[1] - (LOG2_CUBIC[2] * f >> 14)
    return exponent * ONE + ((LOG2_CUBIC[0] - (inner * f >> 14)) * f >> 16)


def exp2(x: Integers) -> Integers:
    """Saturates just below 8."""
    bounded = clamp(x, -13 * ONE, 3 * ONE - 1)
    f = bounded & (ONE - 1)
    inner = EXP2_CUBIC[1] + (EXP2_CUBIC[2] * f >> 12)
    mantissa = 16384 + ((EXP2_CUBIC[0] + (inner * f >> 12)) * f >> 12)
    return mantissa >> (2 - (bounded >> UNIT_BITS))


def gaussian(x: Integers) -> Integers:
    """exp(-x^2)"""
    a = min(abs(x), 4 * ONE)
    return exp2(-((a * a >> 12) * LOG2_E >> 12))


def sine(x: Integers) -> Integers:
    """sin(pi x): a period of 2 wraps without a division."""
    from_crest = abs((x & (ONE - 1)) - ONE // 2)
    square = from_crest * from_crest >> 8
    drop = (COSINE_QUADRATIC[0] - (COSINE_QUADRATIC[1] * square >> 14)) * square >> 16
    return _with_sign_of(ONE - drop, -(x & ONE))


def cosine(x: Integers) -> Integers:
    """cos(pi x)"""
    return sine((x & (2 * ONE - 1)) + ONE // 2)


class Activation(NamedTuple):
    function: Callable[[Integers], Integers]
    low: int
    high: int


ACTIVATIONS = {
    "identity": Activation(identity, -NARROW_MAX, NARROW_MAX),
    "tanh": Activation(tanh, -ONE, ONE),
    "sigmoid": Activation(sigmoid, 0, ONE),
    "relu": Activation(relu, 0, NARROW_MAX),
    "abs": Activation(absolute, 0, NARROW_MAX),
    "log2": Activation(log2, -8 * ONE, 3 * ONE - 1),
    "exp2": Activation(exp2, 0, NARROW_MAX),
    "gaussian": Activation(gaussian, 0, ONE),
    "sine": Activation(sine, -ONE, ONE),
    "cosine": Activation(cosine, -ONE, ONE),
}
