"""Where the links are, how they move, and the forces that their inertia and gravity take."""

from collections.abc import Iterator

from ....common.jit.tracing.flow import when
from .algebra import Rotation, Spatial, Tensor, sine_and_cosine
from .layout import Link, Model


def place_base(model: Model) -> None:
    base, floor = model.base, model.floor_rotation
    state, lift = base.state, -floor.undo(model.factors.gravity)
    with when(model.is_free):
        pose, motion = model.base_pose, model.base_motion.value
        state.position = floor.undo(pose.position - model.floor_position)
        state.rotation = rotation = (model.to_floor @ pose.orientation.normalised()).rotation()
        spin, velocity = rotation.apply(motion.angular), floor.undo(motion.linear)
        state.velocity = Spatial(*spin, *velocity)
        state.bias = Spatial(0, 0, 0, *lift + velocity.cross(spin))
    with when(model.is_free.equals(0)):
        state.position = base.offset
        state.rotation = base.rotation
        state.velocity = model.common.base_acceleration = Spatial()
        state.bias = Spatial(0, 0, 0, *lift)


def joint_axis(link: Link) -> Iterator[Spatial]:
    """The link's motion at a unit speed. A loop over this is traced for each kind of joint, with its zeros known."""
    with when(link.is_slide.equals(0)):
        yield Spatial(*link.state.rotation.axis(2), 0, 0, 0)
    with when(link.is_slide):
        yield Spatial(0, 0, 0, *link.state.rotation.axis(2))


def place_link(link: Link) -> None:
    state, parent = link.state, link.parent.state
    travel, outer = link.position.value - link.zero, parent.rotation
    offset = outer.apply(link.offset)
    x, y, z = (outer @ link.rotation).axes
    with when(link.is_slide.equals(0)):
        sine, cosine = sine_and_cosine(travel)
        state.rotation, state.offset = Rotation(*x * cosine + y * sine, *y * cosine - x * sine, *z), offset
    with when(link.is_slide):
        state.rotation, state.offset = Rotation(*x, *y, *z), offset + z * travel
    for axis in joint_axis(link):
        offset, own = state.offset, axis * link.speed.value
        state.position = parent.position + offset
        carried = parent.velocity.moved_to(offset)
        state.velocity = carried + own
        state.bias = parent.bias.moved_to(offset) + carried.cross(own)


def weigh_link(link: Link) -> None:
    """Newton's and Euler's equations at the centre of mass, moved to the link's origin."""
    state = link.state
    rotation = state.rotation
    centre = rotation.apply(link.centre)
    major, minor = rotation.apply(link.major), rotation.apply(link.minor)
    tensor = Tensor.uniform(link.least_inertia).plus_outer(major, major).plus_outer(minor, minor)
    state.moment = moment = centre * link.mass
    state.tensor = (tensor + Tensor.uniform(moment.dot(centre))).plus_outer(-moment, centre)
    velocity, bias = state.velocity, state.bias
    spin = velocity.angular
    force = spin.cross(velocity.at(centre), bias.at(centre)) * -link.mass
    torque = -spin.cross(tensor @ spin, tensor @ bias.angular)
    state.force = Spatial(*torque, *force).acting_at(centre)
