"""Moves the state on by one timestep."""

from ...common.jit.tracing.floats import Variable, real
from ...common.jit.tracing.flow import when
from .algebra import TINY, Quaternion, Vector, all_flushed, flushed
from .layout import Model

_LARGEST = 1e10  # as MuJoCo's mjMAXVAL


def integrate(model: Model) -> None:
    """Euler's semi-implicit method."""
    step, size = model.timestep, Variable(real(0))
    for link in model.joints.each():
        link.speed.value = speed = flushed(link.speed.value + link.state.change * step)
        link.position.value = position = flushed(link.position.value + speed * step)
        size.value += abs(link.state.change) + abs(speed) + abs(position)
    with when(model.is_free):
        pose, motion, change = model.base_pose, model.base_motion, model.common.base_change
        motion.linear = linear = all_flushed(motion.linear + model.floor_rotation.apply(change.linear) * step)
        motion.angular = spin = all_flushed(
            motion.angular + model.base.state.rotation.undo(change.angular) * step
        )
        pose.position = place = all_flushed(pose.position + linear * step)
        pose.orientation = all_flushed(_turned(pose.orientation, spin * step))
        size.value = sum(map(abs, (*change, *linear, *spin, *place)), size.value)
    model.summary.diverged = (size.value < _LARGEST).where(model.summary.diverged, 1)


def _turned(orientation: Quaternion, turn: Vector) -> Quaternion:
    angle = turn.dot(turn, TINY).sqrt()
    return (orientation @ Quaternion.about(turn * (1 / angle), angle)).normalised()
