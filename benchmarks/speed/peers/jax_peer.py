"""evosax's CMA-ES, with a whole generation in one jitted function, as its own examples have it.

As a script it solves the double pole from a seed, for a comparison from command to answer.
"""

import itertools
import sys
import time

import jax
import jax.numpy as jnp
from evosax.algorithms import CMA_ES

from . import jax_double_pole


def generations(episode, blocks, step_size, population, seed):
    """Each generation's best fitness and module-steps. `blocks` has the shape and the scale of each gene block."""
    start = {name: jnp.zeros(shape) for name, (shape, _) in blocks.items()}
    search = CMA_ES(population_size=population, solution=start)
    params = search.default_params.replace(std_init=step_size)

    @jax.jit
    def generation(state, key):
        key, ask_key, tell_key = jax.random.split(key, 3)
        genomes, state = search.ask(ask_key, state, params)
        fitness, steps = jax.vmap(episode)({name: genes * blocks[name][1] for name, genes in genomes.items()})
        state, _ = search.tell(tell_key, genomes, -fitness, state, params)
        return state, key, fitness.max(), steps.sum()

    key, first_key = jax.random.split(jax.random.key(seed))
    state = search.init(first_key, start, params)
    state = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), state)  # or it compiles twice
    while True:
        state, key, fitness, steps = generation(state, key)
        yield float(fitness), int(steps)


def evolve(episode, space, population, evaluations, seed):
    """Searches the same genes, at the same scales, as `space`: fitness, module-steps, seconds."""
    blocks = {name: (block.shape, block.scale) for name, block in space.blocks.items()}
    run = generations(episode, blocks, space.step_size, population, seed)
    list(itertools.islice(run, 2))  # compilation is not timed
    began = time.perf_counter()
    fitness, steps = zip(*itertools.islice(run, evaluations // population - 2), strict=True)
    return max(fitness), sum(steps), time.perf_counter() - began


def solve_double_pole(seed, cache):
    """The controller that evoflash recommends: one unit with no bias. It restarts after 100 generations."""
    jax.config.update("jax_compilation_cache_dir", cache)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    for attempt in itertools.count():
        run = generations(jax_double_pole.episode, {"output": ((1, 6), 1.0)}, 1.0, 9, 1000 * attempt + seed)
        if any(fitness >= jax_double_pole.SOLVED_STEPS for fitness, _ in itertools.islice(run, 100)):
            return


if __name__ == "__main__":
    solve_double_pole(int(sys.argv[1]), sys.argv[2])
