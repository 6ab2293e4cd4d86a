"""Draws a body from the side with Matplotlib, so that no OpenGL is needed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.axes import Axes
lazy from scipy.spatial import ConvexHull


class Shape(NamedTuple):
    points: NDArray[np.float64]  # x and z; the solid is their convex hull
    colour: tuple[float, ...]
    extent: float  # the size of the whole model


def draw_shapes(axes: Axes, shapes: Sequence[Shape]) -> None:
    """The view stands still, and turns the page when the body reaches its edge."""
    extent = shapes[0].extent
    centre = float(np.mean([shape.points[:, 0].mean() for shape in shapes]))
    left = 2 * extent * math.floor(centre / (2 * extent) + 0.1) - 0.8 * extent
    right = left + 3.2 * extent
    axes.set(xlim=(left, right), ylim=(-0.3 * extent, 1.3 * extent))
    axes.plot([left, right], [0, 0], color="0.6", linewidth=1)
    spacing = min(step * 10 ** math.ceil(math.log10(extent / 2 / step)) for step in (1, 2, 5))
    for index in range(math.ceil(left / spacing + 0.3), math.floor(right / spacing - 0.3) + 1):
        axes.plot([index * spacing] * 2, [0, -0.04 * extent], color="0.6", linewidth=1)
        axes.text(
            index * spacing, -0.07 * extent, f"{index * spacing:g} m", ha="center", va="top", color="0.4"
        )
    for shape in shapes:
        axes.fill(*shape.points[ConvexHull(shape.points).vertices].T, color=shape.colour, linewidth=0)
