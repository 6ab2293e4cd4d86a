"""MuJoCo's soft constraints: how hard a row pushes, and what acceleration it asks for."""

from ....common.jit.tracing.floats import Real
from .algebra import Vector
from .layout import Model, Softness


def weight_of(model: Model, softness: Softness, impedance: Real) -> Real:
    common = model.common
    return softness.weight.dot(Vector(1, common.lightness, common.blend)) * impedance / (1 - impedance)


def soft_row(model: Model, softness: Softness, distance: Real) -> tuple[Real, Real]:
    """Its weight, which is 0 outside the margin, and the acceleration that it asks for when at rest."""
    depth = softness.margin - distance
    x = (depth * softness.per_width).at_most(1)
    constant, linear, square = (x > softness.midpoint).choose(softness.above, softness.below)
    impedance = constant + x * (linear + x * square)
    is_inside = depth > 0
    weight = weight_of(model, softness, impedance)
    return is_inside.where(weight), is_inside.where(softness.stiffness * impedance * depth)
