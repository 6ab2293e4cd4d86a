"""What acts on a joint alone: its actuators, spring, damper, limits and friction."""

from ....common.jit.tracing.floats import Real, Variable, real
from ....common.jit.tracing.flow import Int, when
from .algebra import Vector
from .layout import Link, Model
from .review import Review
from .softness import soft_row, weight_of


def load_joint(model: Model, link: Link) -> None:
    state, lightness = link.state, model.common.lightness
    position, speed = link.position.value, link.speed.value
    force, damping = _actuation(model, link, Vector(1, position, speed))
    force = force - link.damping * speed - link.stiffness * (position - link.rest)
    state.torque = state.drive = force * lightness
    state.diagonal = link.armature * lightness
    state.damping = (model.implicit_joints * link.damping + model.implicit_actuators * damping) * lightness

    above_low, below_high = position - link.low, link.high - position
    distance = above_low.at_most(below_high)
    state.has_rows = Int.of((distance < link.limit.margin).any()) | link.has_friction
    with when(state.has_rows):
        state.limit_side = side = (above_low < below_high).where(1, -1)
        state.limit_weight, push = soft_row(model, link.limit, distance)
        state.limit_reference = side * push - link.limit.damping * speed
        state.limit_active = state.slip = real(0)
    review_joint(model, link, link.acceleration.value, Review(Int(0)))  # the last step's, as a guess


def _actuation(model: Model, link: Link, terms: Vector) -> tuple[Real, Real]:
    """The force, and how fast it falls with the joint's speed."""
    strength = model.factors.strength
    total, damping = Variable(real(0)), Variable(real(0))
    for actuator in link.actuators.each():
        control = actuator.control.value.clamped(actuator.control_low, actuator.control_high)
        scale = (actuator.follows_strength > 0).where(strength, 1)
        law = actuator.bias + actuator.gain * control
        limits = actuator.low * strength, actuator.high * strength
        force, own = _limited(law.dot(terms) * scale, -law.z * scale, *limits)
        total.value += force
        damping.value += own
    return _limited(total.value, damping.value, link.force_low * strength, link.force_high * strength)


def _limited(force: Real, damping: Real, low: Real, high: Real) -> tuple[Real, Real]:
    return force.clamped(low, high), ((force > low) & (force < high)).where(damping)


def review_joint(model: Model, link: Link, acceleration: Real, review: Review) -> None:
    """Chooses the rows that are active at this acceleration."""
    state = link.state
    with when(state.has_rows):
        reference = state.limit_reference
        active = (state.limit_side * (acceleration - reference) < 0).where(state.limit_weight)
        state.limit_active = active = review.decide(state.limit_active, active)
        state.diagonal = link.armature * model.common.lightness + active
        state.drive = state.torque + active * reference
        with when(link.has_friction):
            _review_friction(model, link, acceleration, review)


def _review_friction(model: Model, link: Link, acceleration: Real, review: Review) -> None:
    state, softness = link.state, link.friction
    weight, most = weight_of(model, softness, softness.below[0]), link.friction_loss * model.common.lightness
    reference = -softness.damping * link.speed.value
    holding = weight * (reference - acceleration)
    slip = (holding > most).where(1, (holding < -most).where(-1))
    slip = (slip * state.slip < 0).where(
        0, slip
    )  # or it would leap to and fro over the narrow range that sticks
    state.slip = slip = review.decide(state.slip, slip)
    sticking = slip.differs(0).where(0, weight)
    state.diagonal += sticking
    state.drive = state.drive + sticking * reference + slip * most
