"""A two-wheeled robot that must stay upright and come to rest."""

from typing import NamedTuple

from evoflash.task import Robot, Task, analog, sincos, uniform

DT, STEPS, FALLEN = 0.01, 1000, 0.6


class State(NamedTuple):
    speed: float  # m/s
    tilt: float  # rad, forwards from upright
    spin: float  # rad/s


class Params(NamedTuple):
    body: float = 0.8  # kg
    height: float = 0.12  # m from the axle to the centre of mass
    wheels: float = 0.25  # kg, their inertia included
    radius: float = 0.04  # m
    stall: float = 0.3  # N m of both motors at full drive
    top_speed: float = 1.2  # m/s without load


def reset(index, count, key, p):
    return State(0.0, 0.3 * (uniform(key, 0) - 0.5), 0.0)


def sense(s, left, right, p):
    return s.tilt, s.spin, s.speed


def step(s, left, right, drive, p):
    sine, cosine = sincos(s.tilt)
    torque = p.stall * (drive[0] - (s.speed - s.spin * p.radius) / p.top_speed)
    mass, moment = p.body + p.wheels, p.body * p.height
    inertia, coupling = 4 / 3 * moment * p.height, moment * cosine
    push = torque / p.radius + moment * s.spin * s.spin * sine
    topple = 9.81 * moment * sine - torque
    gain = DT / (mass * inertia - coupling * coupling)
    speed = s.speed + gain * (inertia * push - coupling * topple)
    spin = s.spin + gain * (mass * topple - coupling * push)
    tilt = s.tilt + spin * DT
    reward = (1.0 - abs(tilt) - 0.3 * abs(speed) - 0.1 * abs(drive[0])) / STEPS
    return State(speed, tilt, spin), reward, abs(tilt) > FALLEN


class Balancer(Task):
    steps: int = STEPS

    def robot(self):
        tilt, spin = analog("tilt", -FALLEN, FALLEN, "rad"), analog("spin", -12, 12, "rad/s")
        return Robot(
            sensors=[tilt, spin, analog("speed", -2, 2, "m/s")],
            actuators=[analog("drive", -1, 1)],
            period=DT, steps=self.steps, random=True, params=Params(),
            reset=reset, sense=sense, step=step,
        )  # fmt: skip
