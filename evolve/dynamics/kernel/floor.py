"""The points at which a link touches the floor, as MuJoCo's colliders for a plane find them.

Each lane takes a shape's points from the lowest up. So lanes that stand on different corners share
a contact, and the search ends at the first point that no lane touches with.
"""

import math
from collections.abc import Callable, Iterator

from ....common.jit.tracing.floats import Real, Variable, real
from ....common.jit.tracing.flow import Int, once, when
from ....common.jit.tracing.records import Span
from .algebra import TINY, Rotation, Vector
from .contacts import DIGITS, recall_rows
from .layout import FloorPair, Geom, Link, Model, Shape
from .meshes import farthest_corner, squarest_face
from .softness import soft_row
from .workspace import Contact

_LEAST_FRICTION = 1e-5  # as in MuJoCo
_LEAST_GRIP = 0.03  # a weight grows with 1 / friction², and beyond this would drown the link's own inertia
MOST_CONTACTS = {Shape.SPHERE: 1, Shape.CAPSULE: 2, Shape.BOX: 4, Shape.CYLINDER: 4, Shape.MESH: 4}
_DOWN = Vector(0, 0, -1)


def touch_floor(model: Model, link: Link, free: Variable[Int]) -> None:
    """`free` is the place of the next contact."""
    state, first = link.state, free.value
    for pair in link.floor_pairs.each():
        geom, start = pair.geom, free.value
        level = pair.softness.margin - state.position.z
        centre = state.rotation.apply(geom.position)
        with when((centre.z - geom.reach < level).any()):
            rotation = state.rotation @ geom.rotation
            for shape, points in _POINTS.items():
                with when(geom.shape.equals(shape)), once() as leave_if:
                    for point in points(geom, centre, rotation, level):
                        leave_if((point.z < level).none())
                        Contact(model.memory, free.value).point = point
                        free.value += Contact.size()
            _make_rows(model, link, pair, rotation.axis(2), Span(Contact, model.memory, start, free.value))
        pair.recall.value = real(0)
    state.contacts = Span(Contact, model.memory, first, free.value)


def _make_rows(model: Model, link: Link, pair: FloorPair, axis: Vector, contacts: Span[Contact]) -> None:
    softness, digit = pair.softness, Variable(real(1))
    for contact in contacts.each():
        x, y, z = contact.point
        distance = z + link.state.position.z
        weight, push = soft_row(model, softness, distance)
        contact.point = point = Vector(x, y, z - 0.5 * distance)
        contact.reference = Vector(0, 0, push) - link.state.velocity.at(point) * softness.damping
        contact.weight, contact.tangent_x, contact.tangent_y = weight * 0.25, real(0), real(0)
        with when(pair.has_friction):
            contact.tangent_x = friction = (pair.friction * model.factors.friction).at_least(_LEAST_FRICTION)
            grip = friction.at_least(_LEAST_GRIP)
            contact.weight = weight * model.impratio / (2 * grip * grip * (1 + grip * grip))
            with when(pair.geom.shape.equals(Shape.CAPSULE)):  # whose pyramid is turned along it
                square = axis[0] * axis[0] + axis[1] * axis[1]
                scale, leans = friction / square.sqrt(), square > TINY
                contact.tangent_x = leans.where(axis[0] * scale, friction)
                contact.tangent_y = leans.where(axis[1] * scale)
        contact.recall, contact.digit = pair.recall, digit.value
        digit.value *= DIGITS
        recall_rows(contact)


def _downwards(vector: Vector) -> Vector:
    return vector * (vector.z > 0).where(-1, 1)


def _sphere(geom: Geom, centre: Vector, rotation: Rotation, level: Real) -> Iterator[Vector]:
    yield centre + _DOWN * geom.radius


def _capsule(geom: Geom, centre: Vector, rotation: Rotation, level: Real) -> Iterator[Vector]:
    middle, along = centre + _DOWN * geom.radius, _downwards(rotation.axis(2) * geom.half.z)
    yield middle + along
    yield middle - along


def _box(geom: Geom, centre: Vector, rotation: Rotation, level: Real) -> Iterator[Vector]:
    """The lower one of each two opposite corners."""
    a, b, c = (_downwards(axis * half) for axis, half in zip(rotation.axes, geom.half, strict=True))
    yield centre + a + b + c
    a, b = _by_height(a, b)
    b, c = _by_height(b, c)
    yield centre + a + b - c
    a, b = _by_height(a, b)
    yield centre + a - b + c
    yield centre + _downwards(a - b - c)


def _by_height(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    swap = b.z < a.z
    return swap.choose(b, a), swap.choose(a, b)


def _cylinder(geom: Geom, centre: Vector, rotation: Rotation, level: Real) -> Iterator[Vector]:
    """A triangle on the lower rim, and the lowest point of the upper rim."""
    axis, radius = _downwards(rotation.axis(2)), geom.half[0]
    x, y, z = axis
    square = x * x + y * y
    spoke = (square > TINY).choose(
        Vector(x * z, y * z, -square) * (1 / square.sqrt()), rotation.axis(0)
    ) * radius
    along = axis * geom.half.z
    yield centre + along + spoke
    upper, middle, side = (
        centre - along + spoke,
        centre + along - spoke * 0.5,
        spoke.cross(axis) * math.sqrt(0.75),
    )
    second, last = _by_height(upper, middle + side)
    yield second
    yield middle - side
    yield last


def _mesh(geom: Geom, centre: Vector, rotation: Rotation, level: Real) -> Iterator[Vector]:
    """The lowest corner, and those of its flattest face that are below the centre."""
    down = rotation.undo(_DOWN)
    lowest = farthest_corner(geom, down, centre.z - level)
    yield rotation.apply(lowest.first, centre)
    face, aloft = squarest_face(lowest, down), Vector(0, 0, level + 1)
    a, b, c = (
        (corner.dot(down) > 0).choose(rotation.apply(corner, centre), aloft)
        for corner in (face.second, face.third, face.fourth)
    )
    b, c = _by_height(b, c)
    a, b = _by_height(a, b)
    yield from (a, *_by_height(b, c))


_POINTS: dict[Shape, Callable[[Geom, Vector, Rotation, Real], Iterator[Vector]]] = {
    Shape.SPHERE: _sphere,
    Shape.CAPSULE: _capsule,
    Shape.BOX: _box,
    Shape.CYLINDER: _cylinder,
    Shape.MESH: _mesh,
}
