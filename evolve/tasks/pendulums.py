"""Coupled inverted pendulums: carts on one track, chained together, each with a pole to swing up."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field
lazy from matplotlib.axes import Axes

from ...circuit.channels import Channel, Side
from ..robot.maths import clip, sign, sincos, wrap
from ..robot.task import Robot, Task

GRAVITY, POLE_LENGTH = 9.81, 0.5
DRAG, FRICTION = 0.005, 0.05
MAX_ACCELERATION, MAX_BRAKING, MAX_SPEED = 7.0, 8.5, 2.0
MAX_SPIN = 5 * math.pi
WALL, CART_WIDTH, CART_LIMIT, MAX_SPACING = 1.0, 0.1, 0.95, 0.45
DT, STEPS = 0.01, 4000
TOP_LEVEL = 127
START_X = (-0.4, -0.2, 0.0, 0.2, 0.4)
START_ANGLE = tuple(share * math.pi for share in (0.8, 0.9, 1.0, 1.1, 1.2))
START_SPREAD = 0.02  # radians


class Cart(NamedTuple):
    x: float
    speed: float
    angle: float  # 0 is upright
    spin: float
    place: float  # 0 is the leftmost cart


class Params(NamedTuple):
    reward_per_radian: float


def reset(index: int, count: int, key: float, p: Params) -> Cart:
    return Cart(START_X[index], 0.0, START_ANGLE[index], 0.0, float(index))


def level(share: float) -> float:
    return float(np.floor(TOP_LEVEL * clip(share, 0.0, 1.0)))


def sense_positions(s: Cart, left: Cart, right: Cart, p: Params) -> tuple[float, ...]:
    quarter = 2 * s.angle / math.pi
    left_edge = left.x + CART_WIDTH / 2 if left.place < s.place else -WALL
    right_edge = right.x - CART_WIDTH / 2 if right.place > s.place else WALL
    return (
        level(1 - quarter),
        level(quarter - 2 if quarter < 3 else 0.0),
        level(2 - quarter if quarter >= 1 else 0.0),
        level(quarter - 3),
        level(1 - (s.x - CART_WIDTH / 2 - left_edge)),
        level(1 - (right_edge - (s.x + CART_WIDTH / 2))),
    )


def sense_all(s: Cart, left: Cart, right: Cart, p: Params) -> tuple[float, ...]:
    speed, spin = s.speed / MAX_SPEED, s.spin / MAX_SPIN
    return sense_positions(s, left, right, p) + (level(-speed), level(speed), level(-spin), level(spin))  # noqa: RUF005


def spin_rate(angle: float, spin: float, acceleration: float) -> float:
    sine, cosine = sincos(angle)
    torque = 1.5 / POLE_LENGTH * (GRAVITY * sine - acceleration * cosine)
    return torque - DRAG * spin * abs(spin) - FRICTION * sign(spin)


def step(s: Cart, left: Cart, right: Cart, motors: tuple[float, ...], p: Params) -> tuple[Cart, float, bool]:
    wanted = ((motors[0] - motors[1]) * (MAX_SPEED / TOP_LEVEL) - s.speed) * (1 / DT)
    most = MAX_ACCELERATION if wanted * s.speed >= 0.0 else MAX_BRAKING
    a = clip(wanted, -most, most)
    # Kutta's third-order rule
    rate1 = spin_rate(s.angle, s.spin, a)
    spin2 = s.spin + DT / 2 * rate1
    rate2 = spin_rate(s.angle + DT / 2 * s.spin, spin2, a)
    spin3 = s.spin + DT * (2 * rate2 - rate1)
    rate3 = spin_rate(s.angle + DT * (2 * spin2 - s.spin), spin3, a)
    angle = wrap(s.angle + DT / 6 * (s.spin + 4 * spin2 + spin3), 2 * math.pi)
    spin = s.spin + DT / 6 * (rate1 + 4 * rate2 + rate3)
    cart = Cart(s.x + s.speed * DT + a * (DT * DT / 2), s.speed + a * DT, angle, spin, s.place)
    return cart, abs(angle - math.pi) * p.reward_per_radian, False


def broken(s: Cart, left: Cart, right: Cart, p: Params) -> bool:
    spacing = right.x - s.x
    coupling = (right.place > s.place) & ((spacing < CART_WIDTH) | (spacing > MAX_SPACING))
    return coupling | (abs(s.x) > CART_LIMIT) | (abs(s.spin) > MAX_SPIN)


def _channel(name: str, side: Side | None = None, height: float = 0.0, group: str | None = None) -> Channel:
    position = None if side is None else (-1.0 if side == "left" else 1.0, height)
    return Channel(name=name, unit="level", range=(0, TOP_LEVEL), side=side, position=position, group=group)


# A positive angle leans to the right, and the first motor drives to the right.
SENSORS = (
    _channel("pole_upper_right", "right", 1.0, "pole"),
    _channel("pole_lower_left", "left", 0.5, "pole"),
    _channel("pole_lower_right", "right", 0.5, "pole"),
    _channel("pole_upper_left", "left", 1.0, "pole"),
    _channel("near_left", "left", -1.0, "near"),
    _channel("near_right", "right", -1.0, "near"),
    _channel("speed_left", "left", -0.5, "speed"),
    _channel("speed_right", "right", -0.5, "speed"),
    _channel("spin_left", "left", 0.0, "spin"),
    _channel("spin_right", "right", 0.0, "spin"),
)
MOTORS = (_channel("drive_right", "right"), _channel("drive_left", "left"))


class CoupledPendulums(Task):
    modules: int = Field(default=1, ge=1, le=len(START_X))
    velocities: bool = True

    def robot(self) -> Robot:
        return Robot(
            sensors=SENSORS if self.velocities else SENSORS[:6],
            actuators=MOTORS,
            messages=[_channel("message")] if self.modules > 1 else [],
            modules=self.modules,
            period=DT,
            steps=STEPS,
            params=Params(1 / (math.pi * STEPS * self.modules)),
            reset=reset,
            sense=sense_all if self.velocities else sense_positions,
            step=step,
            broken=broken,
        )

    def recommended_reality(self) -> dict[str, Any]:
        """The poles are chaotic, so from one exact start evolution would learn one trajectory by heart."""
        return {"vary_start": {"angle": START_SPREAD}, "trials": 2} if self.robot().reset is reset else {}

    def draw(self, axes: Axes, states: Sequence[Cart]) -> None:
        axes.set(xlim=(-1.3, 1.3), ylim=(-0.6, 0.6))
        axes.plot(
            [-WALL, -WALL, -WALL, WALL, WALL, WALL], [0.1, -0.05, -0.05, -0.05, -0.05, 0.1], color="0.6"
        )
        axes.plot([cart.x for cart in states], [0.0] * len(states), ":", color="0.4")
        for index, cart in enumerate(states):
            sine, cosine = sincos(cart.angle)
            axes.bar(cart.x, 0.08, CART_WIDTH, -0.04, color=f"C{index}")
            tip = (cart.x + POLE_LENGTH * sine, POLE_LENGTH * cosine)
            axes.plot([cart.x, tip[0]], [0.0, tip[1]], color=f"C{index}", linewidth=3, solid_capstyle="round")
