"""Whether two convex solids overlap, by the algorithm of Gilbert, Johnson and Keerthi."""

from typing import NamedTuple

from ....common.jit.tracing.floats import Mask, Real, Variable, real
from ....common.jit.tracing.flow import Int, repeat, when
from .algebra import TINY, Rotation, Vector
from .layout import Geom, Shape
from .meshes import farthest_corner

_MOST_STEPS = 24
_TOUCHING = 1e-6  # m
_FLAT = 1e-5  # a simplex that is thinner than this, for its size, is rounding


class Solid(NamedTuple):
    geom: Geom
    position: Vector
    rotation: Rotation

    def farthest(self, direction: Vector) -> Vector:
        """Its farthest point, leaving out its `radius`."""
        geom, local = self.geom, self.rotation.undo(direction)
        point = Variable(
            Vector(*((part < 0).where(-half, half) for part, half in zip(local, geom.half, strict=True)))
        )
        with when(geom.shape.equals(Shape.CYLINDER)):
            x, y, _ = local
            scale = geom.half[0] / (TINY + x * x + y * y).sqrt()
            point.value = Vector(x * scale, y * scale, point.value.z)
        with when(geom.shape.equals(Shape.MESH)):
            point.value = farthest_corner(geom, local).first
        return self.rotation.apply(point.value, self.position)


class _Nearest:
    """Of the simplices offered, which all have the newest corner, the one that comes nearest to zero."""

    def __init__(self, newest: Vector) -> None:
        self._newest = self.point = newest
        self.corners = newest, newest

    def offer_edge(self, end: Vector) -> None:
        edge = end - self._newest
        share = (-self._newest.dot(edge) / edge.dot(edge, TINY)).clamped(0, 1)
        self._take(~Mask.nowhere(), self._newest + edge * share, end, end)

    def offer_triangle(self, b: Vector, c: Vector) -> None:
        a = self._newest
        u, v = b - a, c - a
        normal = u.cross(v)
        area = normal.dot(normal)
        on_u, on_v = normal.dot(v.cross(a)), normal.dot(a.cross(u))
        is_inside = (on_u > 0) & (on_v > 0) & (on_u + on_v < area) & (area > _FLAT**2 * u.dot(u) * v.dot(v))
        self._take(is_inside, normal * (normal.dot(a) / area), b, c)

    def _take(self, is_valid: Mask, point: Vector, b: Vector, c: Vector) -> None:
        is_nearer = is_valid & (point.dot(point) < self.point.dot(self.point))
        self.point = is_nearer.choose(point, self.point)
        self.corners = is_nearer.choose(b, self.corners[0]), is_nearer.choose(c, self.corners[1])


def overlap(first: Solid, second: Solid, asked: Mask) -> Mask:
    """Searches the differences of their points for zero. A lane's first verdict stands."""
    radius = first.geom.radius + second.geom.radius
    nearest = Variable(first.position - second.position)
    corners = [Variable(nearest.value) for _ in range(3)]
    is_open, overlaps, steps = Variable(asked), Variable(Mask.nowhere()), Variable(Int(0))
    with repeat() as leave_if:
        towards = nearest.value
        a = first.farthest(-towards) - second.farthest(towards)
        is_open.value &= ~(a.dot(towards) > radius * towards.dot(towards).sqrt())
        leave_if(is_open.value.none())
        b, c, d = (corner.value for corner in corners)
        found = _Nearest(a)
        for one, other in ((b, c), (c, d), (d, b)):
            found.offer_edge(one)
            found.offer_triangle(one, other)
        is_met = (found.point.dot(found.point).sqrt() < radius + _TOUCHING) | _holds_zero(a, b, c, d)
        overlaps.value |= is_open.value & is_met
        is_open.value &= ~is_met
        nearest.value = found.point
        for corner, kept in zip(corners, (a, *found.corners), strict=True):
            corner.value = kept
        steps.value += 1
        leave_if(steps.value.equals(_MOST_STEPS))
    return overlaps.value


def _holds_zero(a: Vector, b: Vector, c: Vector, d: Vector) -> Mask:
    u, v, w = b - a, c - a, d - a
    volume = u.dot(v.cross(w))
    shares: list[Real] = [-a.dot(one.cross(other)) / volume for one, other in ((v, w), (w, u), (u, v))]
    is_solid = volume * volume > _FLAT**2 * u.dot(u) * v.dot(v) * w.dot(w)
    return is_solid & (shares[0] > 0) & (shares[1] > 0) & (shares[2] > 0) & (sum(shares, real(0)) < 1)
