"""What the caller reads: the sensors, the trunk's pose among them, and the centre of mass."""

from collections.abc import Callable, Iterable, Iterator

from ....common.jit.tracing.floats import Real, Variable
from ....common.jit.tracing.flow import repeat, when
from .algebra import AXES, Quaternion, Vector, flushed
from .kinematics import joint_axis
from .layout import Link, Model, Quantity, Sensor


def read(model: Model, sensor: Sensor) -> None:
    for quantity, measure in _MEASURES.items():
        with when(sensor.quantity.equals(quantity)):
            for index, value in enumerate(measure(model, sensor)):
                sensor.output.following(index).value = flushed(value.clamped(-sensor.cutoff, sensor.cutoff))


def find_centre(model: Model) -> None:
    moment, origin = Variable(Vector()), model.base.state.position
    for link in model.links.each():
        moment.value += link.state.moment + (link.state.position - origin) * link.mass
    model.summary.centre = _in_world(model, origin + moment.value * model.per_mass)


def _in_world(model: Model, point: Vector) -> Vector:
    return model.floor_rotation.apply(point, model.floor_position)


def _towards_base(model: Model, first: Link) -> Iterator[Link]:
    at = Variable(first.at)
    with repeat() as leave_if:
        link = Link(model.memory, at.value)
        leave_if(link.at.equals(model.base.at))
        yield link
        at.value = link.parent.at


def _point(sensor: Sensor) -> Vector:
    state = sensor.link.state
    return state.rotation.apply(sensor.position, state.position)


def _in_own_axes(sensor: Sensor, vector: Vector) -> Vector:
    return sensor.rotation.undo(sensor.link.state.rotation.undo(vector))


def _acceleration(model: Model, sensor: Sensor) -> Vector:
    state = sensor.link.state
    arm = Variable(state.rotation.apply(sensor.position))
    total = Variable(state.velocity.angular.cross(state.velocity.at(arm.value), state.bias.at(arm.value)))
    for link in _towards_base(model, sensor.link):
        for axis in joint_axis(link):
            total.value += axis.at(arm.value) * link.acceleration.value
        arm.value += link.state.offset
    return _in_own_axes(sensor, total.value + model.common.base_acceleration.at(arm.value))


def _orientation(model: Model, sensor: Sensor) -> Quaternion:
    """A product along the tree, since a rotation matrix would not tell MuJoCo's sign."""
    total = Variable(sensor.orientation)
    for link in _towards_base(model, sensor.link):
        with when(link.is_slide.equals(0)):
            total.value = Quaternion.about(AXES[2], link.position.value - link.zero) @ total.value
        total.value = link.orientation @ total.value
    with when(model.is_free):
        total.value = model.base_pose.orientation @ total.value
    return total.value.normalised()


_MEASURES: dict[Quantity, Callable[[Model, Sensor], Iterable[Real]]] = {
    Quantity.SCALAR: lambda model, sensor: [sensor.source.value],
    Quantity.SPIN: lambda model, sensor: _in_own_axes(sensor, sensor.link.state.velocity.angular),
    Quantity.ACCELERATION: _acceleration,
    Quantity.ORIENTATION: _orientation,
    Quantity.AXIS: lambda model, sensor: model.floor_rotation.apply(
        sensor.link.state.rotation.apply(sensor.axis)
    ),
    Quantity.POSITION: lambda model, sensor: _in_world(model, _point(sensor)),
}
