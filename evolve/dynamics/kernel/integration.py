"""Moves the state on, by Euler's semi-implicit method or by a stage of Runge and Kutta's."""

from ....common.jit.tracing.floats import Real, Variable, real
from ....common.jit.tracing.flow import when
from .algebra import TINY, FreeMotion, Quaternion, Vector, all_flushed, flushed
from .layout import Model, Stage

_LARGEST = 1e10  # as MuJoCo's mjMAXVAL


def euler(model: Model) -> None:
    step = model.timestep
    for link in model.joints.each():
        link.speed.value = speed = flushed(link.speed.value + link.state.change * step)
        link.position.value = flushed(link.position.value + speed * step)
    with when(model.is_free):
        pose = model.base_pose
        model.base_motion.value = motion = all_flushed(model.base_motion.value + _base_change(model) * step)
        _move_base(model, pose.position, pose.orientation, motion * step)


def runge_kutta(model: Model, stage: Stage) -> None:
    """Goes from the step's start to where the next stage looks, and after the last stage to the step's end."""
    for link in model.joints.each():
        state, speed = link.state, link.speed.value
        with when(stage.number.equals(0)):
            state.start_position, state.start_speed = link.position.value, speed
            state.summed_speed = state.summed_change = real(0)
        state.summed_speed, travel = _rates(stage, state.summed_speed, speed)
        state.summed_change, gain = _rates(stage, state.summed_change, state.change)
        link.position.value = flushed(state.start_position + travel)
        link.speed.value = flushed(state.start_speed + gain)
    with when(model.is_free):
        base, pose, motion = model.common, model.base_pose, model.base_motion.value
        with when(stage.number.equals(0)):
            base.start_position, base.start_orientation, base.start_motion = (
                pose.position,
                pose.orientation,
                motion,
            )
            base.summed_motion = base.summed_change = FreeMotion()
        base.summed_motion, travels = _rates(stage, base.summed_motion, motion)
        base.summed_change, gains = _rates(stage, base.summed_change, _base_change(model))
        model.base_motion.value = all_flushed(base.start_motion + gains)
        _move_base(model, base.start_position, base.start_orientation, travels)


def _rates[T: (Real, FreeMotion)](stage: Stage, summed: T, newest: T) -> tuple[T, T]:
    """The new sum, and the change from the step's start."""
    summed = summed + newest * stage.weight
    return summed, summed * stage.on_sum + newest * stage.on_newest


def _base_change(model: Model) -> FreeMotion:
    change = model.common.base_change
    return FreeMotion(
        *model.floor_rotation.apply(change.linear), *model.base.state.rotation.undo(change.angular)
    )


def _move_base(model: Model, position: Vector, orientation: Quaternion, travel: FreeMotion) -> None:
    turn = travel.angular
    angle = turn.dot(turn, TINY).sqrt()
    turned = orientation @ Quaternion.about(turn * (1 / angle), angle)
    model.base_pose.position = all_flushed(position + travel.linear)
    model.base_pose.orientation = all_flushed(turned.normalised())


def check_state(model: Model) -> None:
    size = Variable(real(0))
    for link in model.joints.each():
        size.value += abs(link.acceleration.value) + abs(link.speed.value) + abs(link.position.value)
    with when(model.is_free):
        parts = *model.common.base_acceleration, *model.base_motion.value, *model.base_pose.position
        size.value = sum(map(abs, parts), size.value)
    model.summary.diverged = (size.value < _LARGEST).where(model.summary.diverged, 1)
