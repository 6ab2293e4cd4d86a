from dataclasses import replace

import numpy as np
import pytest

from evoflash.circuit import operations as ops
from evoflash.circuit.builder import Builder
from evoflash.circuit.circuit import Circuit
from evoflash.circuit.network import BIAS_LIMIT, PLASTIC_LIMIT, RATE_LIMIT, Link, Network, Node
from evoflash.circuit.proof import prove
from evoflash.common.errors import InputError

from support.oracle import Oracle
from support.random_circuits import interface_of, random_circuit, random_inputs

INTERFACE = interface_of([(-32767, 32767)] * 2, [(-4096, 4096)])
END = ops.Constant(name="end", values=np.zeros((1, 1), np.int32), limit=0)


def ints(values):
    return np.array(values, np.int32)


def dense(weights, bias=0, source="input", limit=32767):
    return ops.Dense(
        name="bad",
        source=source,
        weights=ints([[[weights]]]),
        bias=ints([[bias]]),
        limit=limit,
        bias_limit=abs(bias),
    )


def rescale(name="bad", gain=1, offset=0, shift=0, low=-(2**29), high=2**29, size=2):
    settings = {"gain": gain, "offset": offset, "shift": shift, "low": low, "high": high}
    return ops.Rescale(name=name, source="input", **{key: ints([x] * size) for key, x in settings.items()})


def graph(*links, source="input", activation="tanh", bias=0, rates=None, outputs=(0,)):
    return ops.Graph(
        name="bad", source=source, networks=(Network((Node(activation, bias, links, rates),), outputs),)
    )


def constant(values, name="bad", limit=2**30 - 1):
    return ops.Constant(name=name, values=ints(values), limit=limit)


WIDE = rescale("wide", gain=2)
HALF = constant([[2**29]], "half")
REFUSED = {
    "sum": ("overflow", [dense([32767, 32767])]),
    "sum of exactly 2^30": ("overflow", [dense([16384, 16384], bias=32768)]),
    "partial sum": ("overflow", [constant([[32767] * 3], "k"), dense([32767, 32767, -32767], source="k")]),
    "wide source": ("16 bits", [WIDE, dense([1, 1], source="wide")]),
    "wide weight": ("16 bits", [dense([32768, 0], limit=32768)]),
    "wide factor": (
        "16 bits",
        [WIDE, ops.Combine(name="bad", source="wide", other="input", function="multiply")],
    ),
    "addition": ("overflow", [HALF, ops.Combine(name="bad", source="half", other="half", function="add")]),
    "gain": ("overflow", [rescale(gain=40000, shift=8)]),
    "offset": ("overflow", [rescale(offset=2**30 - 1)]),
    "rounding": ("overflow", [rescale(gain=32768, shift=20)]),
    "graph source": ("16 bits", [WIDE, graph(source="wide")]),
    "graph bias": ("overflow", [graph(bias=BIAS_LIMIT + 1)]),
    "graph fan-in": ("overflow", [graph(*[Link(0, 1)] * 1001)]),
    "graph weight": ("overflow", [graph(Link(0, 32768))]),
    "graph rate": ("overflow", [graph(rates=(0, 0, -RATE_LIMIT - 1, 0, 0))]),
    "plastic weight": ("overflow", [graph(Link(0, PLASTIC_LIMIT + 1), rates=(0,) * 5)]),
    "growing state": (
        "does not fit",
        [
            ops.Delay(name="bad", source="total", size=2, low=-(2**20), high=2**20),
            ops.Combine(name="total", source="bad", other="input", function="add"),
        ],
    ),
    "delay size": ("does not fit", [ops.Delay(name="bad", source="input", size=3, low=-32767, high=32767)]),
    "delay source": ("does not exist", [ops.Delay(name="bad", source="ghost", size=1, low=0, high=1)]),
    "delay range": ("must hold 0", [ops.Delay(name="bad", source="end", size=1, low=1, high=2)]),
    "later signal": ("does not exist yet", [dense([1], source="end")]),
    "same name": ("taken", [constant([[1]]), constant([[1]])]),
    "limit": ("declared limit", [constant([[5]], limit=4)]),
    "most negative value": ("limit|overflow", [constant([[-(2**31)]], limit=4)]),
    "axes": ("axes", [constant([1])]),
    "dense size": ("sizes", [dense([1, 1, 1])]),
    "rescale size": ("sizes", [rescale(size=1)]),
    "combine size": ("sizes", [HALF, ops.Combine(name="bad", source="half", other="input", function="min")]),
    "populations": ("individuals", [constant([[1]] * 3, "three"), constant([[1]] * 2)]),
    "no individual": ("sizes|individuals", [ops.Graph(name="bad", source="input", networks=())]),
    "empty range": ("empty", [rescale(low=1, high=0)]),
    "negative shift": ("shift", [rescale(shift=-1)]),
    "long shift": ("shift", [ops.Activate(name="bad", source="input", function="tanh", shift=30)]),
    "activation": ("not an activation", [ops.Activate(name="bad", source="input", function="exit", shift=0)]),
    "index": ("out of range", [ops.Select(name="bad", source="input", indices=ints([[2]]))]),
    "negative index": ("out of range", [ops.Select(name="bad", source="input", indices=ints([[-1]]))]),
    "short table": ("sizes", [ops.Lookup(name="bad", tables=np.zeros((1, 2, 9, 1), np.int32))]),
    "graph cycle": ("does not exist yet", [graph(Link(2, 1))]),
    "delayed input": ("does not exist yet", [graph(Link(0, 1, delayed=True))]),
    "graph output": ("not one of its nodes", [graph(outputs=(1,))]),
    "graph activation": ("unknown activation", [graph(activation="exit")]),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_faulty_circuit_is_refused_by_name(case):
    reason, operations = REFUSED[case]
    with pytest.raises(InputError, match=f"'bad' is refused: .*({reason})"):
        prove(Circuit(INTERFACE, (*operations, END)))


def test_the_largest_sum_that_fits_is_accepted():
    bounds = prove(Circuit(INTERFACE, (dense([16384, 16384], bias=32767), END)))
    assert bounds["bad"].high.tolist() == [2**30 - 1]


@pytest.mark.parametrize("values", [[[4097]], [[0, 0]]])
def test_outputs_must_fit_their_channels(values):
    with pytest.raises(InputError, match="output channels"):
        prove(Circuit(INTERFACE, (constant(values),)))


def test_any_genome_judges_the_declared_limits():
    circuit = Circuit(INTERFACE, (dense([1, 1]), END))
    prove(circuit)
    with pytest.raises(InputError, match="overflow"):
        prove(circuit, any_genome=True)
    prove(replace(circuit, operations=(dense([1, 1], limit=16384), END)), any_genome=True)


@pytest.mark.parametrize("limit", [0.01, 1, 8, 10 * np.pi])
@pytest.mark.parametrize("fan_in", [1, 9, 600])
def test_the_builder_chooses_formats_that_no_genome_overflows(limit, fan_in):
    builder = Builder(interface_of([(-2047, 2047)] * fan_in, [(-64, 63)]))
    sums = builder.dense(
        "sums", builder.inputs(), np.full((1, 1, fan_in), 1e9), np.full((1, 1), 1e9), limit=limit
    )
    circuit = builder.finish(builder.activate("motor", sums, "tanh"))
    reach = prove(circuit, any_genome=True)["sums"].high[0] / 2**sums.bits
    assert reach == pytest.approx(limit * (fan_in + 1), rel=0.05)


def test_the_bounds_hold_every_value_of_every_individual():
    for seed in range(60):
        circuit = random_circuit(seed, population=1 + seed % 3, lookup=seed % 5 == 0)
        bounds = prove(circuit)
        for individual in range(circuit.population):
            oracle = Oracle(circuit.individual(individual))
            for row in random_inputs(circuit, seed, 15):
                oracle.step(row)
                for name, values in oracle.signals.items():
                    assert np.all((bounds[name].low <= values) & (values <= bounds[name].high)), (seed, name)
