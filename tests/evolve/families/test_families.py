"""What must hold for every family in the catalogue."""

import numpy as np
import pytest

from evoflash import api
from evoflash.circuit import operations as ops
from evoflash.circuit.folding import find_fold, fold
from evoflash.circuit.interpreter.machine import Machine
from evoflash.circuit.proof import prove
from evoflash.evolve.experiment.catalogue import FAMILIES
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.families.esn import reservoir_weights
from evoflash.evolve.run.evolution import Evolution

from support.oracle import Oracle
from support.random_circuits import random_inputs

COMPARTMENTS = ["c-mlp", "c-mlp-wp", "c-honn", "c-honn-wp"]


def experiment(family, modules=3, velocities=True, **options):
    task = {"name": "coupled-pendulums", "modules": modules, "velocities": velocities}
    return {"task": task, "reality": {"vary_start": {}}, "controller": {"family": family, **options}}


def wild_population(family, size=5, spread=3.0):
    evolution = Evolution(load_experiment(experiment(family), ["search.algorithm=sep-cma-es"]))
    rng = np.random.default_rng(0)
    genomes = evolution.space.start(rng) + rng.normal(0, spread, (size, evolution.space.size))
    circuit = evolution.experiment.family.lower(evolution.interface, evolution.space, genomes)
    return evolution, evolution.space.split(genomes), circuit


@pytest.mark.parametrize(
    ("family", "sizes"),
    [
        ("mlp", [262, 344, 182, 264]),
        ("esn", [200, 400, 200, 400]),
        ("c-mlp", [1320] * 4),
        ("c-mlp-wp", [190] * 4),
        ("c-honn", [840] * 4),
        ("c-honn-wp", [270] * 4),
        ("honn", [240, 320, 800, 1200]),
    ],
)
def test_genome_sizes_are_the_papers(family, sizes):
    setups = [(1, True), (3, True), (1, False), (3, False)]
    assert [Evolution(load_experiment(experiment(family, *setup))).space.size for setup in setups] == sizes


@pytest.mark.parametrize("family", FAMILIES)
def test_resumes_exactly_and_equals_the_oracle_and_the_board(family, tmp_path, monkeypatch):
    monkeypatch.setattr("evoflash.reports.pictures.run.FRAMES", 2)
    whole = api.evolve(experiment(family, 2), tmp_path / "whole", ["search.evaluations=700"])
    api.evolve(experiment(family, 2), tmp_path / "parts", ["search.evaluations=330"])
    parts = api.run(experiment(family, 2), tmp_path / "parts", ["search.evaluations=700"])
    assert parts.evolution.path.read_bytes() == whole.path.read_bytes()
    assert parts.evolution.module_steps == whole.module_steps
    assert parts.validation.passed, parts.validation.failure
    assert parts.validation.fitness == whole.fitness == api.evaluate(whole.path).fitness
    rows, oracle = random_inputs(whole.controller.circuit, 0, 30), Oracle(whole.controller.circuit)
    assert api.replay(whole.path, rows).tolist() == [oracle.step(row) for row in rows]


@pytest.mark.parametrize("family", COMPARTMENTS)
@pytest.mark.parametrize("spread", [0.5, 30])
def test_folded_equals_unfolded(family, spread):
    _, _, circuit = wild_population(family, spread=spread)
    folded = fold(circuit)
    assert not any(isinstance(op, ops.Dense) for op in folded.operations)
    prove(folded)
    plain, quick = Machine(circuit, range(5)), Machine(folded, range(5))
    for inputs in np.random.default_rng(1).integers(-5, 135, (400, 5, 12)):
        assert np.array_equal(plain.step(inputs), quick.step(inputs))
        assert np.array_equal(plain.signal("output_sum"), quick.signal("output_sum"))


@pytest.mark.parametrize("family", ["mlp", "honn", "rnn"])
def test_nothing_is_folded_where_inputs_meet(family):
    assert find_fold(wild_population(family)[2]) is None


tanh = np.tanh


def cubic_tanh(x):
    a = np.minimum(np.abs(x), 2.75)
    return np.sign(x) * a * (1.12671 - a * (0.43190 - a * 0.05615))


def product_units(x, exponents):
    powers = np.clip(1 + x[..., None, :], 2**-8, 8) ** exponents
    return tanh(powers.prod(axis=-1) - 1)


def compartments(inner):
    def step(family, g, x, memory):
        pattern = np.floor(g["pattern"]).astype(int) % family.patterns if "pattern" in g else range(30)
        outputs = np.zeros(4)
        for k, template in enumerate(pattern):
            seen = x[int(np.floor(g["input"][k])) % 12] * g["input_weight"][k]
            outputs[int(np.floor(g["output"][k])) % 4] += g["output_weight"][k] * inner(g, template, seen)
        return outputs

    return step


def c_mlp(g, k, x):
    return g["readout"][k] @ tanh(g["hidden"][k] * x)


def c_honn(g, k, x):
    first = product_units(np.array([x]), g["first"][k][:, None])
    return product_units(tanh(g["hidden"][k] @ first), g["last"][k][None])[0]


def esn(family, g, x, memory):
    memory["units"] = tanh(reservoir_weights(family, 12) @ np.r_[x, memory.get("units", np.zeros(100))])
    return tanh(g["readout"] @ memory["units"])


def rnn(family, g, x, memory):
    change = np.clip(family.change_gain * (x - memory.get("x", x))[:10], -1, 1)
    recurrent = g["recurrent"] @ memory.get("hidden", np.zeros(family.hidden))
    memory.update(x=x, hidden=tanh(g["hidden"] @ np.r_[x, change] + recurrent + g["hidden_bias"]))
    return tanh(g["output"] @ memory["hidden"] + g["output_bias"])


def mlp(family, g, x, memory):
    return tanh(g["output"] @ tanh(g["hidden"] @ x + g["hidden_bias"]) + g["output_bias"])


EQUATIONS = {
    "mlp": (mlp, 3),
    "honn": (lambda family, g, x, memory: tanh(g["output"] @ product_units(x, g["exponents"])), 5),
    "c-mlp": (compartments(c_mlp), 5),
    "c-mlp-wp": (compartments(c_mlp), 5),
    "c-honn": (compartments(c_honn), 10),
    "c-honn-wp": (compartments(c_honn), 10),
    "esn": (esn, 5),
    "rnn": (rnn, 3),
}


@pytest.mark.parametrize("family", EQUATIONS)
@pytest.mark.parametrize("exact_tanh", [True, False])
def test_close_to_the_float_equations(family, exact_tanh, monkeypatch):
    evolution, genes, circuit = wild_population(family, spread=0.5)
    equations, levels = EQUATIONS[family]
    if not exact_tanh:  # with the polynomial's own error taken out, little but rounding is left
        monkeypatch.setitem(globals(), "tanh", cubic_tanh)
        levels = 2
    rng, errors, outputs = np.random.default_rng(2), [], []
    for individual in range(5):
        own, memory = {name: block[individual] for name, block in genes.items()}, {}
        machine, inputs = Machine(circuit, [individual]), rng.integers(0, 128, 12)
        for _ in range(100):
            inputs = np.clip(inputs + rng.integers(-12, 13, 12), 0, 127)
            exact = (
                np.clip(equations(evolution.experiment.family, own, inputs / 128, memory), -1, 1) + 1
            ) * 63.5
            errors.append(np.abs(machine.step(inputs)[0] - exact).max())
            outputs.append(exact)
    assert max(errors) <= levels
    assert np.std(outputs) > 1.5 * levels
