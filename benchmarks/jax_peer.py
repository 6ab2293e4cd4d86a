"""The peer: evosax's CMA-ES with a jitted JAX rollout of the coupled pendulums, in float32.

The rollout is a `while_loop` under `vmap`, so a generation stops when its last episode does.
"""

import time

import jax
import jax.numpy as jnp
from evosax.algorithms import CMA_ES

from evoflash.evolve.tasks import pendulums as task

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


def episode(weights, carts):
    """The fitness and the number of module-steps."""

    def step(carry):
        state, messages, score, steps, _ = carry
        inputs = jnp.concatenate([sense(*state), messages], axis=1) / 128
        hidden = jnp.tanh(inputs @ weights["hidden"].T + weights["hidden_bias"])
        outputs = jnp.round((jnp.tanh(hidden @ weights["output"].T + weights["output_bias"]) + 1) * TOP / 2)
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


def evolve(space, population, evaluations, carts, seed):
    """Searches the same genes, at the same scales, as `space`. Compilation is not timed."""
    start = {name: jnp.zeros(block.shape) for name, block in space.blocks.items()}
    search = CMA_ES(population_size=population, solution=start)
    params = search.default_params.replace(std_init=space.step_size)

    @jax.jit
    def generation(state, key):
        ask_key, tell_key = jax.random.split(key)
        genomes, state = search.ask(ask_key, state, params)
        weights = {name: genes * space.blocks[name].scale for name, genes in genomes.items()}
        fitness, steps = jax.vmap(lambda one: episode(one, carts))(weights)
        state, _ = search.tell(tell_key, genomes, -fitness, state, params)
        return state, fitness.max(), steps.sum()

    keys = list(jax.random.split(jax.random.key(seed), evaluations // population + 1))
    state = search.init(keys.pop(), start, params)
    jax.block_until_ready(generation(generation(state, keys[0])[0], keys[0]))
    began, best, module_steps = time.perf_counter(), 0.0, 0
    for key in keys:
        state, fitness, steps = generation(state, key)
        best, module_steps = max(best, float(fitness)), module_steps + int(steps)
    return best, module_steps, time.perf_counter() - began
