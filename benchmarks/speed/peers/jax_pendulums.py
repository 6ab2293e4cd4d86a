"""One episode of the coupled pendulums in JAX, in float32.

It is a `while_loop`, so that under `vmap` a generation stops when its last episode does.
"""

import jax
import jax.numpy as jnp

from evoflash.evolve.tasks import pendulums as task

from .jax_network import network

TOP = task.TOP_LEVEL


def level(share):
    return jnp.floor(TOP * jnp.clip(share, 0, 1))


def sense(x, speed, angle, spin):
    quarter = 2 * angle / jnp.pi
    edges = jnp.concatenate([jnp.array([-task.WALL - 0.05]), x, jnp.array([task.WALL + 0.05])])
    gaps = jnp.diff(edges) - task.CART_WIDTH
    shares = [1 - quarter, jnp.where(quarter < 3, quarter - 2, 0), jnp.where(quarter >= 1, 2 - quarter, 0)]
    shares += [quarter - 3, 1 - gaps[:-1], 1 - gaps[1:]]
    shares += [-speed / 2, speed / 2, -spin / task.MAX_SPIN, spin / task.MAX_SPIN]
    return level(jnp.stack(shares, axis=1))


def move(x, speed, angle, spin, drive):
    wanted = (task.MAX_SPEED * drive - speed) / task.DT
    most = jnp.where(wanted * speed >= 0, task.MAX_ACCELERATION, task.MAX_BRAKING)
    a, dt = jnp.clip(wanted, -most, most), task.DT

    def rate(angle, spin):
        torque = 1.5 / task.POLE_LENGTH * (task.GRAVITY * jnp.sin(angle) - a * jnp.cos(angle))
        return torque - task.DRAG * spin * jnp.abs(spin) - task.FRICTION * jnp.sign(spin)

    rate1 = rate(angle, spin)
    spin2 = spin + dt / 2 * rate1
    rate2 = rate(angle + dt / 2 * spin, spin2)
    spin3 = spin + dt * (2 * rate2 - rate1)
    rate3 = rate(angle + dt * (2 * spin2 - spin), spin3)
    angle = (angle + dt / 6 * (spin + 4 * spin2 + spin3)) % (2 * jnp.pi)
    return (
        x + speed * dt + a * dt * dt / 2,
        speed + a * dt,
        angle,
        spin + dt / 6 * (rate1 + 4 * rate2 + rate3),
    )


def episode(weights, carts=3):
    """The fitness and the number of module-steps."""

    def step(carry):
        state, messages, score, steps, _ = carry
        inputs = jnp.concatenate([sense(*state), messages], axis=1) / 128
        outputs = jnp.round((network(weights, inputs) + 1) * TOP / 2)
        x, _, angle, spin = state = move(*state, (outputs[:, 0] - outputs[:, 1]) / TOP)
        messages = jnp.stack([jnp.pad(outputs[:-1, 3], (1, 0)), jnp.pad(outputs[1:, 2], (0, 1))], axis=1)
        spacing = jnp.diff(x)
        alive = jnp.all((jnp.abs(x) <= task.CART_LIMIT) & (jnp.abs(spin) <= task.MAX_SPIN))
        alive &= jnp.all((spacing >= task.CART_WIDTH) & (spacing <= task.MAX_SPACING))
        return state, messages, score + alive * jnp.abs(angle - jnp.pi).sum(), steps + 1, alive

    rest = jnp.zeros(carts)
    start = (jnp.array(task.START_X[:carts]), rest, jnp.array(task.START_ANGLE[:carts]), rest)
    carry = (start, jnp.zeros((carts, 2)), 0.0, 0, True)
    _, _, score, steps, _ = jax.lax.while_loop(lambda c: c[4] & (c[3] < task.STEPS), step, carry)
    return score / (jnp.pi * task.STEPS * carts), steps * carts
