"""Maths for tasks. Unlike `math.sin` and `%`, these vectorise and give the same bits on every machine.

Each passes a NaN on, so that an episode which meets one gets no score.
"""

import math

import numpy as np

_PI_REMAINDER = 1.2246467991473532e-16  # pi less its nearest float
_S = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8))
_C = tuple((-1) ** k / math.factorial(2 * k) for k in range(8))


def sincos(angle: float) -> tuple[float, float]:
    """Sine and cosine, within 1e-10."""
    half_turns = np.rint(angle * (1 / math.pi))
    x = angle - half_turns * math.pi - half_turns * _PI_REMAINDER
    sign = 1.0 if half_turns * 0.5 == np.floor(half_turns * 0.5) else -1.0
    return sign * x * _polynomial(_S, x * x), sign * _polynomial(_C, x * x)


def _polynomial(c: tuple[float, ...], x: float) -> float:
    # In pairs, not by Horner's rule: the shorter chain of dependent steps is twice as fast.
    x2 = x * x
    return (c[0] + c[1] * x) + x2 * (c[2] + c[3] * x) + x2 * x2 * ((c[4] + c[5] * x) + x2 * (c[6] + c[7] * x))


def wrap(value: float, period: float) -> float:
    """The value brought into [0, period)."""
    wrapped: float = value - period * np.floor(value * (1 / period))
    wrapped = wrapped + period if wrapped < 0.0 else wrapped
    return 0.0 if wrapped >= period else wrapped


def clip(value: float, low: float, high: float) -> float:
    raised = low if value <= low else value
    return high if raised >= high else raised


def sign(value: float) -> float:
    return 1.0 if value > 0.0 else -1.0 if value < 0.0 else value - value


def uniform(key: float, draw: float) -> float:
    """The random number in [0, 1) that has the whole number `draw` in the stream of a trial's `key`."""
    return random_bits(key, draw) * 2.0**-32


def varied(value: float, spread: float, key: float, draw: int) -> float:
    """The value moved by up to `spread` either way. Its draws are apart from the low ones, which name modules."""
    return value + spread * (2 * uniform(key, 0xFFFFFFFF - draw) - 1)


def random_bits(key: float, draw: float) -> int:
    """32 of them."""
    x = _mix(_mix(int(draw) & 0xFFFFFFFF) ^ int(key))
    return _mix((x + int(key)) & 0xFFFFFFFF)


def _mix(x: int) -> int:
    x = (x ^ x >> 16) * 0x21F0AAAD & 0xFFFFFFFF
    x = (x ^ x >> 15) * 0x735A2D97 & 0xFFFFFFFF
    return x ^ x >> 15
