"""Where the links are, how they move, and the forces that their inertia and gravity take."""

from ...common.jit.tracing.floats import Variable
from ...common.jit.tracing.flow import when
from .algebra import Rotation, Spatial, Tensor, Vector, sine_and_cosine
from .layout import Link, Model


def place_base(model: Model) -> None:
    base, floor = model.base, model.floor_rotation
    state, lift = base.state, -floor.undo(model.factors.gravity)
    state.position = Vector()
    with when(model.is_free):
        pose, motion = model.base_pose, model.base_motion.value
        model.common.origin = floor.undo(pose.position - model.floor_position)
        state.rotation = rotation = (model.to_floor @ pose.orientation.normalised()).rotation()
        spin, velocity = rotation.apply(motion.angular), floor.undo(motion.linear)
        state.velocity = Spatial(*spin, *velocity)
        state.bias = Spatial(0, 0, 0, *lift + velocity.cross(spin))
    with when(model.is_free.equals(0)):
        model.common.origin = base.offset
        state.rotation = base.rotation
        state.velocity = model.common.base_acceleration = Spatial()
        state.bias = Spatial(0, 0, 0, *lift)


def place_link(model: Model, link: Link) -> None:
    state, parent = link.state, link.parent.state
    travel = link.position.value - link.zero
    outer = parent.rotation
    position = outer.apply(link.offset, parent.position)
    x, y, z = (outer @ link.rotation).axes
    axis = Variable(Spatial(0, 0, 0, *z))
    with when(link.is_slide.equals(0)):
        sine, cosine = sine_and_cosine(travel)
        state.rotation = Rotation(*x * cosine + y * sine, *y * cosine - x * sine, *z)
        state.position = position
        axis.value = Spatial(*z, *position.cross(z))
    with when(link.is_slide):
        state.rotation = Rotation(*x, *y, *z)
        state.position = position + z * travel
        with when(link.carries_origin):  # far from the origin, 32 bits would not hold an inertia
            model.common.origin += state.position
            state.position = Vector()
    state.axis = axis.value
    speed, carried = link.speed.value, parent.velocity
    state.velocity = carried + axis.value * speed
    state.bias = parent.bias + carried.cross(axis.value) * speed


def weigh_link(link: Link) -> None:
    """Newton's and Euler's equations at the centre of mass, moved to the origin."""
    state = link.state
    rotation = state.rotation
    centre = rotation.apply(link.centre, state.position)
    major, minor = rotation.apply(link.major), rotation.apply(link.minor)
    tensor = Tensor.uniform(link.least_inertia).plus_outer(major, major).plus_outer(minor, minor)
    state.moment = moment = centre * link.mass
    state.tensor = (tensor + Tensor.uniform(moment.dot(centre))).plus_outer(-moment, centre)
    velocity, bias = state.velocity, state.bias
    spin = velocity.angular
    force = (bias.at(centre) + spin.cross(velocity.at(centre))) * -link.mass
    torque = centre.cross(force) - tensor @ bias.angular - spin.cross(tensor @ spin)
    state.force = Spatial(*torque, *force)
