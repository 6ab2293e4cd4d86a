"""Declares a task's channels in physical units."""

import math
from typing import Any

from ...circuit.channels import Channel


def analog(
    name: str,
    low: float,
    high: float,
    unit: str = "",
    *,
    bits: int = 12,
    safe: float | None = None,
    **more: Any,
) -> Channel:
    """A converter of `bits` bits over low..high, whose middle is raw 0.

    `safe` is what an idle actuator gets: by default the value in its range that is nearest to 0.
    """
    if not -math.inf < low < high < math.inf:
        raise ValueError(f"channel {name!r} needs low < high, both finite, not {low} and {high}")
    if safe is not None and not low <= safe <= high:
        raise ValueError(f"channel {name!r} needs a safe value from {low} to {high}, not {safe}")
    if not 2 <= bits <= 16:
        raise ValueError(f"channel {name!r} needs 2 to 16 bits, not {bits}")
    top, middle = (1 << (bits - 1)) - 1, (low + high) / 2
    scale = (high - middle) / top
    resting = min(max(0.0, low), high) if safe is None else safe
    raw_safe = round((resting - middle) / scale)
    return Channel(name=name, unit=unit, range=(-top, top), scale=scale, offset=middle, safe=raw_safe, **more)
