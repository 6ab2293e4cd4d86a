"""Searches the convex hull of a mesh, in a direction that is each lane's own."""

from ....common.jit.tracing.floats import Number, Real, Variable, real
from ....common.jit.tracing.flow import repeat, when
from .algebra import Vector
from .layout import Face, Geom


def farthest_corner(geom: Geom, direction: Vector, beyond: Number = float("-inf")) -> Face:
    """The first of its faces. A lane that has no corner beyond that extent gets an arbitrary one."""
    sizes = Vector(*map(abs, direction))
    best, found = Variable(real(beyond)), Variable(geom.patches.first().corners.first().faces)
    for patch in geom.patches.each():
        with when((patch.half.dot(sizes, patch.middle.dot(direction)) > best.value).any()):
            for corner in patch.corners.each():
                extent = corner.position.dot(direction)
                found.value = (extent > best.value).where(corner.faces, found.value)
                best.value = best.value.at_least(extent)
    return Face.in_each_lane(geom.memory, found.value)


def squarest_face(first: Face, direction: Vector) -> Face:
    """Of those around a corner, the one that looks most nearly in the direction."""
    place, found = Variable[Real](first.places), Variable[Real](first.places)
    best = Variable(real(float("-inf")))
    with repeat() as leave_if:
        face = Face.in_each_lane(first.memory, place.value)
        cosine, onwards = face.normal.dot(direction), face.onwards
        found.value = (cosine > best.value).where(place.value, found.value)
        best.value = best.value.at_least(cosine)
        leave_if((onwards > 0).none())
        place.value += onwards
    return Face.in_each_lane(first.memory, found.value)
