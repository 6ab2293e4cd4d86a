"""Paints lit triangles into a picture, each pixel from the nearest one. Sorting them cannot draw solids that cross."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from ....common.jit.compile import Floats, Int32s, Int64s, compile_native
from ....common.jit.vectors import offset

AMBIENT, DIRECT = 0.5, 0.55
_LIGHT_X, _LIGHT_Y, _LIGHT_Z = -0.36, -0.72, 0.59  # from above left, and from before the picture


def painted(
    picture: Image.Image,
    points: NDArray[np.float64],
    triangles: NDArray[np.intp],
    colours: ArrayLike,
    lit: bool,
) -> Image.Image:
    """A point is in pixels: to the right, down, and towards the viewer. A colour is three values up to 255."""
    pixels = np.array(picture)
    compile_native(_paint).bind(
        pixels=pixels.view(np.int32),
        nearness=np.full(picture.width * picture.height, -np.inf),
        width=picture.width,
        height=picture.height,
        points=np.ascontiguousarray(points),
        triangles=triangles.astype(np.int64, copy=False),
        colours=np.ascontiguousarray(np.broadcast_to(colours, triangles.shape), np.float64),
        count=len(triangles),
        lit=lit,
    )()
    return Image.fromarray(pixels)


def _paint(
    pixels: Int32s,
    nearness: Floats,
    width: int,
    height: int,
    points: Floats,
    triangles: Int64s,
    colours: Floats,
    count: int,
    lit: int,
) -> int:
    for first in range(0, 3 * count, 3):
        a = offset(points, 3 * triangles[first])
        b = offset(points, 3 * triangles[first + 1])
        c = offset(points, 3 * triangles[first + 2])
        top, bottom = _covered(min(a[1], b[1], c[1]), max(a[1], b[1], c[1]), height)
        x, y, z = _across(a, b, c, 1, 2), _across(a, b, c, 2, 0), _across(a, b, c, 0, 1)  # the normal
        if top >= bottom or not abs(z) > 1e-9:
            continue
        x, y = x / z, y / z
        facing = (x * _LIGHT_X + y * _LIGHT_Y + _LIGHT_Z) / math.sqrt(x * x + y * y + 1)
        colour = _packed(offset(colours, first), AMBIENT + DIRECT * max(facing, 0.0) if lit else 1.0)
        for row in range(top, bottom):
            left, right = _widened(a, b, row + 0.5, math.inf, -math.inf)
            left, right = _widened(b, c, row + 0.5, left, right)
            left, right = _widened(c, a, row + 0.5, left, right)
            begin, end = _covered(left, right, width)
            for column in range(begin, end):
                near, pixel = a[2] - x * (column + 0.5 - a[0]) - y * (row + 0.5 - a[1]), row * width + column
                if near > nearness[pixel]:
                    nearness[pixel], pixels[pixel] = near, colour
    return 0


def _covered(low: float, high: float, size: int) -> tuple[int, int]:
    """The pixels of a row or a column whose centres lie between two places. None, for a NaN."""
    if not (low <= high and low < size and high > 0):
        return 0, 0
    return math.ceil(max(low, 0.0) - 0.5), math.ceil(min(high, size) - 0.5)


def _across(a: Floats, b: Floats, c: Floats, one: int, other: int) -> float:
    return float((b[one] - a[one]) * (c[other] - a[other]) - (b[other] - a[other]) * (c[one] - a[one]))


def _widened(start: Floats, end: Floats, y: float, left: float, right: float) -> tuple[float, float]:
    """A row's span, with the place where an edge crosses it."""
    if (start[1] <= y) == (end[1] <= y):
        return left, right
    x = start[0] + (end[0] - start[0]) * (y - start[1]) / (end[1] - start[1])
    return min(left, x), max(right, x)


def _packed(colour: Floats, brightness: float) -> int:
    word = -1 << 24  # opaque
    for channel in range(3):
        word |= min(int(colour[channel] * brightness), 255) << 8 * channel
    return word
