"""Notices when two of the robot's own geoms overlap, by tests that go from cheap to exact."""

from functools import reduce
from itertools import product
from operator import or_

from ....common.jit.tracing.floats import Mask, Real, Variable
from ....common.jit.tracing.flow import once, when
from .algebra import TINY, Vector
from .convex import Solid, overlap
from .layout import Model, Shape

_PARALLEL = 1e-6  # keeps rounding from parting two boxes along the cross product of parallel edges


def find_hits(model: Model) -> None:
    hit = Variable(Mask.nowhere())
    for own in model.watched.each():
        geom, link = own.geom, own.geom.link
        own.placed.position = position = link.rotation.apply(geom.position, link.position)
        own.placed.rotation = link.rotation @ geom.rotation
        for other in own.others.each():
            apart, reach = other.placed.position - position, geom.reach + other.geom.reach
            near = (apart.dot(apart) < reach * reach) & ~hit.value
            with when(near.any()):
                first = Solid(geom, Vector(), own.placed.rotation)
                _test(first, Solid(other.geom, apart, other.placed.rotation), near, hit)
    model.summary.hit = hit.value.where(1)


def _test(a: Solid, b: Solid, near: Mask, hit: Variable[Mask]) -> None:
    are_round = (a.geom.shape < Shape.BOX) & (b.geom.shape < Shape.BOX)
    with when(are_round):
        hit.value |= near & _capsules_overlap(a, b)
    with when(~are_round), once() as leave_if:
        boxes = _Boxes(a, b)
        near &= ~boxes.parted_by_faces()
        leave_if(near.none())
        near &= ~boxes.parted_by_edges()
        leave_if(near.none())
        are_boxes = a.geom.shape.equals(Shape.BOX) & b.geom.shape.equals(Shape.BOX)
        with when(are_boxes):
            hit.value |= near
        with when(~are_boxes):
            hit.value |= overlap(a, b, near)


def _capsules_overlap(a: Solid, b: Solid) -> Mask:
    """By the nearest points of their axes. A sphere is a capsule without length."""
    u, v, half_u, half_v = a.rotation.axis(2), b.rotation.axis(2), a.geom.half.z, b.geom.half.z
    cosine, on_u, on_v = u.dot(v), u.dot(b.position), v.dot(b.position)
    s = ((on_u - cosine * on_v) / (1 - cosine * cosine).at_least(TINY)).clamped(-half_u, half_u)
    t = (s * cosine - on_v).clamped(-half_v, half_v)
    s = (t * cosine + on_u).clamped(-half_u, half_u)
    gap, reach = b.position + v * t - u * s, a.geom.radius + b.geom.radius
    return gap.dot(gap) < reach * reach


class _Boxes:
    """The separating axes of the two boxes that hold the solids, in the frame of the first."""

    def __init__(self, a: Solid, b: Solid) -> None:
        self._a, self._b, self._radius = a.geom.half, b.geom.half, a.geom.radius + b.geom.radius
        self._apart = a.rotation.undo(b.position)
        self._axes = [a.rotation.undo(axis) for axis in b.rotation.axes]
        self._sizes = [Vector(*map(abs, axis)) for axis in self._axes]

    def parted_by_faces(self) -> Mask:
        tests = []
        for i in range(3):
            across = Vector(*(size[i] for size in self._sizes))
            tests.append(self._parts(self._apart[i], self._b.dot(across, self._a[i])))
            tests.append(self._parts(self._apart.dot(self._axes[i]), self._a.dot(self._sizes[i], self._b[i])))
        return reduce(or_, tests)

    def parted_by_edges(self) -> Mask:
        tests, a, b, sizes = [], self._a, self._b, self._sizes
        for i, j in product(range(3), repeat=2):
            i1, i2, j1, j2 = (i + 1) % 3, (i + 2) % 3, (j + 1) % 3, (j + 2) % 3
            extent = _PARALLEL + a[i1] * sizes[j][i2] + a[i2] * sizes[j][i1]
            extent = extent + b[j1] * sizes[j2][i] + b[j2] * sizes[j1][i]
            distance = self._apart[i2] * self._axes[j][i1] - self._apart[i1] * self._axes[j][i2]
            tests.append(self._parts(distance, extent))
        return reduce(or_, tests)

    def _parts(self, distance: Real, extent: Real) -> Mask:
        return abs(distance) > extent + self._radius
