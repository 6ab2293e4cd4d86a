"""neat-python on the coupled pendulums, as its own examples have it: its networks, and physics in plain Python.

The physics uses `math`, since the task's own functions are written for vector lanes and are slower in CPython.
"""

import math
import time
from itertools import pairwise
from pathlib import Path

import neat

from evoflash.evolve.tasks import pendulums as task

CARTS, TOP, DT = 3, task.TOP_LEVEL, task.DT


def sense(speed, angle, spin, left_gap, right_gap):
    quarter, speed, spin = 2 * angle / math.pi, speed / task.MAX_SPEED, spin / task.MAX_SPIN
    shares = [1 - quarter, quarter - 2 if quarter < 3 else 0, 2 - quarter if quarter >= 1 else 0, quarter - 3]
    shares += [1 - left_gap, 1 - right_gap, -speed, speed, -spin, spin]
    return [0 if share < 0 else TOP / 128 if share > 1 else int(TOP * share) / 128 for share in shares]


def rate(angle, spin, a):
    torque = 1.5 / task.POLE_LENGTH * (task.GRAVITY * math.sin(angle) - a * math.cos(angle))
    return torque - task.DRAG * spin * abs(spin) - task.FRICTION * ((spin > 0) - (spin < 0))


def move(x, speed, angle, spin, drive):
    wanted = (task.MAX_SPEED * drive - speed) / DT
    most = task.MAX_ACCELERATION if wanted * speed >= 0 else task.MAX_BRAKING
    a = max(-most, min(wanted, most))
    rate1 = rate(angle, spin, a)
    spin2 = spin + DT / 2 * rate1
    rate2 = rate(angle + DT / 2 * spin, spin2, a)
    spin3 = spin + DT * (2 * rate2 - rate1)
    rate3 = rate(angle + DT * (2 * spin2 - spin), spin3, a)
    angle = (angle + DT / 6 * (spin + 4 * spin2 + spin3)) % math.tau
    return (
        x + speed * DT + a * DT * DT / 2,
        speed + a * DT,
        angle,
        spin + DT / 6 * (rate1 + 4 * rate2 + rate3),
    )


def episode(networks):
    """The fitness and the number of module-steps. Each network maps 12 inputs to 4 outputs in -1..1."""
    carts = [(x, 0.0, angle, 0.0) for x, angle in zip(task.START_X[:CARTS], task.START_ANGLE, strict=False)]
    silent, score, edge = [0] * 4, 0.0, task.WALL + task.CART_WIDTH / 2
    sent = [silent] * (CARTS + 2)
    for step in range(1, task.STEPS + 1):
        gaps = [b - a - task.CART_WIDTH for a, b in pairwise([-edge, *(cart[0] for cart in carts), edge])]
        heard, sent = sent, [silent] * (CARTS + 2)
        for index, network in enumerate(networks):
            inputs = sense(*carts[index][1:], gaps[index], gaps[index + 1])
            inputs += [heard[index][3] / 128, heard[index + 2][2] / 128]
            sent[index + 1] = outputs = [round((value + 1) * TOP / 2) for value in network(inputs)]
            carts[index] = move(*carts[index], (outputs[0] - outputs[1]) / TOP)
        if any(abs(x) > task.CART_LIMIT or abs(spin) > task.MAX_SPIN for x, _, _, spin in carts) or any(
            not task.CART_WIDTH <= b[0] - a[0] <= task.MAX_SPACING for a, b in pairwise(carts)
        ):
            return score, step * CARTS
        score += sum(abs(cart[2] - math.pi) for cart in carts) / (math.pi * task.STEPS * CARTS)
    return score, task.STEPS * CARTS


def evolve(evaluations, seed):
    """Fitness, module-steps, seconds."""
    parts = (neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation)
    config = neat.Config(*parts, str(Path(__file__).with_suffix(".ini")))
    steps = []

    def score(genomes, config):
        for _, genome in genomes:
            networks = [neat.nn.RecurrentNetwork.create(genome, config).activate for _ in range(CARTS)]
            genome.fitness, taken = episode(networks)
            steps.append(taken)

    began = time.perf_counter()
    best = neat.Population(config, seed=seed).run(score, evaluations // config.pop_size)
    return best.fitness, sum(steps), time.perf_counter() - began
