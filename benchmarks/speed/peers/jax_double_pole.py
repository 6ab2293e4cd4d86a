"""One episode of the double pole in JAX, in float32.

It is a `while_loop`, so that under `vmap` a generation stops when its last episode does.
"""

import jax
import jax.numpy as jnp

from evoflash.evolve.tasks.double_pole import cart
from evoflash.evolve.tasks.double_pole.scoring import SOLVED_STEPS

from .jax_network import network


def pole_rates(state, force):
    masses = jnp.array([cart.LONG_MASS, cart.SHORT_MASS])
    halves = jnp.array([cart.LONG_HALF, cart.SHORT_HALF])
    spins, sines, cosines = state[3::2], jnp.sin(state[2::2]), jnp.cos(state[2::2])
    falls = cart.HINGE_FRICTION / (masses * halves) * spins + cart.GOMEZ_GRAVITY * sines
    pushes = masses * (halves * spins * spins * sines + 0.75 * falls * cosines)
    inertias = masses * (1 - 0.75 * cosines * cosines)
    push = force - cart.CART_FRICTION * jnp.sign(state[1]) + pushes[0] + pushes[1]
    acceleration = push / (cart.CART_MASS + inertias[0] + inertias[1])
    turns = -0.75 / halves * (acceleration * cosines + falls)
    return jnp.stack([state[1], acceleration, spins[0], turns[0], spins[1], turns[1]])


def runge_kutta(state, force):
    k1 = pole_rates(state, force)
    k2 = pole_rates(state + cart.DT / 2 * k1, force)
    k3 = pole_rates(state + cart.DT / 2 * k2, force)
    k4 = pole_rates(state + cart.DT * k3, force)
    return state + cart.DT / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def episode(weights):
    """The steps survived, and the steps taken."""
    model = cart.MODELS["gomez"]

    def step(carry):
        state, steps, _ = carry
        force = cart.MAX_FORCE * network(weights, jnp.clip(state / jnp.array(model.sensor_limits), -1, 1))[0]
        force = jnp.where(force < 0, jnp.minimum(force, -cart.MIN_FORCE), jnp.maximum(force, cart.MIN_FORCE))
        state = runge_kutta(runge_kutta(state, force), force)
        limits = jnp.array([cart.TRACK_LIMIT, cart.ANGLE_LIMIT, cart.ANGLE_LIMIT])
        return state, steps + 1, jnp.all(jnp.abs(state[::2]) <= limits)

    start = jnp.zeros(6).at[2].set(model.start_angle)
    _, steps, alive = jax.lax.while_loop(lambda c: c[2] & (c[1] < SOLVED_STEPS), step, (start, 0, True))
    return (steps - 1 + alive).astype(float), steps
