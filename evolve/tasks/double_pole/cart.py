"""A cart with a long and a short pole: its equations, and the two published ways to integrate them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

lazy from matplotlib.axes import Axes

from ...robot.maths import sign, sincos

CART_MASS, LONG_MASS, SHORT_MASS = 1.0, 0.1, 0.01
LONG_HALF, SHORT_HALF = 0.5, 0.05  # from the hinge to the pole's centre
CART_FRICTION, HINGE_FRICTION = 0.0005, 0.000002
MAX_FORCE, MIN_FORCE = 10.0, 10 / 256
TRACK_LIMIT, ANGLE_LIMIT = 2.4, math.radians(36)
DT, PERIOD = 0.01, 0.02
GOMEZ_GRAVITY, SHER_GRAVITY = -9.8, -9.81

FIELDS = ("x", "speed", "long_angle", "long_spin", "short_angle", "short_spin")
Cart = tuple[Any, ...]  # the floats named by FIELDS; an angle of 0 is upright, and positive leans right


def rates(cart: Cart, force: float, gravity: float, short_friction_mass: float) -> Cart:
    """The time derivative. The short pole's friction on the cart is divided by `short_friction_mass`."""
    _, speed, long_angle, long_spin, short_angle, short_spin = cart
    long_sin, long_cos = sincos(long_angle)
    short_sin, short_cos = sincos(short_angle)
    long_fall = HINGE_FRICTION / (LONG_MASS * LONG_HALF) * long_spin + gravity * long_sin
    short_fall = HINGE_FRICTION / (SHORT_MASS * SHORT_HALF) * short_spin + gravity * short_sin
    short_pull = HINGE_FRICTION / (short_friction_mass * SHORT_HALF) * short_spin + gravity * short_sin
    push = (
        force
        - CART_FRICTION * sign(speed)
        + LONG_MASS * (LONG_HALF * long_spin * long_spin * long_sin + 0.75 * long_fall * long_cos)
        + SHORT_MASS * (SHORT_HALF * short_spin * short_spin * short_sin + 0.75 * short_pull * short_cos)
    )
    mass = (
        CART_MASS
        + LONG_MASS * (1 - 0.75 * long_cos * long_cos)
        + SHORT_MASS * (1 - 0.75 * short_cos * short_cos)
    )
    acceleration = push / mass
    long_rate = -0.75 / LONG_HALF * (acceleration * long_cos + long_fall)
    short_rate = -0.75 / SHORT_HALF * (acceleration * short_cos + short_fall)
    return speed, acceleration, long_spin, long_rate, short_spin, short_rate


def moved(cart: Cart, rate: Cart, time: float) -> Cart:
    return (
        cart[0] + time * rate[0],
        cart[1] + time * rate[1],
        cart[2] + time * rate[2],
        cart[3] + time * rate[3],
        cart[4] + time * rate[4],
        cart[5] + time * rate[5],
    )


def failed(x: float, cart: Cart) -> bool:
    return bool((abs(x) > TRACK_LIMIT) | (abs(cart[2]) > ANGLE_LIMIT) | (abs(cart[4]) > ANGLE_LIMIT))


def unrest(cart: Cart) -> float:
    """What the damping fitnesses penalise."""
    return float(abs(cart[0]) + abs(cart[1]) + abs(cart[2]) + abs(cart[3]))


def runge_kutta(cart: Cart, force: float) -> Cart:
    k1 = rates(cart, force, GOMEZ_GRAVITY, SHORT_MASS)
    k2 = rates(moved(cart, k1, DT / 2), force, GOMEZ_GRAVITY, SHORT_MASS)
    k3 = rates(moved(cart, k2, DT / 2), force, GOMEZ_GRAVITY, SHORT_MASS)
    k4 = rates(moved(cart, k3, DT), force, GOMEZ_GRAVITY, SHORT_MASS)
    return moved(cart, moved(moved(k1, k4, 1.0), moved(k2, k3, 1.0), 2.0), DT / 6)


def advance_gomez(cart: Cart, force: float) -> tuple[Cart, bool]:
    """The force is never quite zero, so that a controller cannot just leave the poles in balance."""
    force = min(force, -MIN_FORCE) if force < 0.0 else max(force, MIN_FORCE)
    after = runge_kutta(runge_kutta(cart, force), force)
    return after, failed(after[0], after)


def euler(cart: Cart, force: float) -> Cart:
    """The cart moves at its old speed, but the poles at their new spin."""
    after = moved(cart, rates(cart, force, SHER_GRAVITY, LONG_MASS), DT)
    return after[0], after[1], cart[2] + DT * after[3], after[3], cart[4] + DT * after[5], after[5]


def advance_sher(cart: Cart, force: float) -> tuple[Cart, bool]:
    """The force acts for half of the step, and the end of the track is noticed one step late."""
    after = euler(euler(cart, force), 0.0)
    return after, failed(cart[0], after)


Advance = Callable[[Cart, float], tuple[Cart, bool]]  # one control step, and whether it was a failure


class Model(NamedTuple):
    advance: Advance
    start_angle: float  # of the long pole
    sensor_limits: tuple[float, ...]  # in the order of FIELDS


MODELS = {
    "gomez": Model(advance_gomez, 0.07, (TRACK_LIMIT, 4.0, ANGLE_LIMIT, 4.0, ANGLE_LIMIT, 8.0)),
    "sher": Model(advance_sher, math.radians(3.6), (TRACK_LIMIT, 10.0, ANGLE_LIMIT, 4.0, ANGLE_LIMIT, 8.0)),
}


def draw_cart(axes: Axes, cart: Cart, floor: float) -> None:
    end = TRACK_LIMIT + 0.2
    axes.plot([-end, -end, end, end], [floor + 0.15, floor, floor, floor + 0.15], color="0.6")
    axes.bar(cart[0], 0.12, 0.4, floor, color="0.35")
    for hinge, half, angle, colour in ((-0.1, LONG_HALF, cart[2], "C0"), (0.1, SHORT_HALF, cart[4], "C1")):
        sine, cosine = sincos(angle)
        x, y = cart[0] + hinge, floor + 0.12
        axes.plot([x, x + 2 * half * sine], [y, y + 2 * half * cosine], color=colour, linewidth=3)
