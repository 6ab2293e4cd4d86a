"""Circuits for the tests of the C, their exports, and what the oracle expects of them."""

import numpy as np

from evoflash.circuit import operations as ops
from evoflash.circuit.builder import Builder
from evoflash.circuit.circuit import Circuit
from evoflash.circuit.controller import Controller
from evoflash.circuit.network import PLASTIC_LIMIT, RATE_LIMIT, Link, Network, Node
from evoflash.codegen.c.render import render_c_plan
from evoflash.codegen.plan.lower import specialise

from support.oracle import Oracle
from support.random_circuits import interface_of

WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Wundef", "-pedantic", "-Werror"]
FULL = (-32767, 32767)


def expected(circuit, rows):
    oracle = Oracle(circuit)
    return [[*oracle.step(row), oracle.checksum()] for row in rows]


def exports_of(circuits, optimize="speed"):
    """A circuit with a `Lookup` is no controller, so a stand-in with the same channels is described."""
    exports = {}
    for index, circuit in enumerate(circuits):
        safe = np.array([[channel.safe for channel in circuit.interface.outputs]], np.int32)
        stand_in = Circuit(circuit.interface, (ops.Constant(name="safe", values=safe, limit=32767),))
        exports[f"c{index}"] = render_c_plan(
            specialise(circuit), Controller(stand_in, 0.01), f"c{index}", optimize
        )
    return exports


def delay(name, source, size=2):
    return ops.Delay(name=name, source=source, size=size, low=-32767, high=32767)


def corner_cases():
    two = interface_of([FULL] * 2, [FULL] * 2)
    echo = ops.Activate(name="echo", source="input", function="identity", shift=0)
    constant = ops.Constant(name="k", values=np.array([[7, -9]], np.int32), limit=9)
    links = (Link(0, PLASTIC_LIMIT), Link(1, -PLASTIC_LIMIT), Link(2, 100, delayed=True))
    eager = Node("identity", 0, links, (RATE_LIMIT,) * 4 + (-RATE_LIMIT,))
    learner = ops.Graph(name="g", source="input", networks=(Network((eager,), (0, 0)),))
    empty = ops.Graph(name="g", source="input", networks=(Network((Node("sine", 99, ()),), (0, 0)),))
    programs = [
        (echo,),  # one loop from the inputs to the outputs would go wrong when they overlap
        (constant,),  # reads no input
        (delay("a", "input"), delay("b", "a"), delay("c", "b")),
        (delay("c", "b"), delay("b", "a"), delay("a", "input")),
        (delay("a", "a"),),
        (learner,),
        (learner, constant),  # only the checksum shows the graph
        (empty,),
    ]
    return [Circuit(two, program) for program in programs]


def layers_of_every_form():
    """Rows that are odd, even, longer than a block or than a byte can count, grouped, and sparse."""
    rng = np.random.default_rng(0)
    builder = Builder(interface_of([(-4096, 4096)] * 3, [FULL] * 4))
    signal = builder.inputs()
    shapes = [
        (1, 25, 3),
        (1, 8, 25),
        (2, 16, 4),
        (1, 12, 32),
        (12, 25, 1),
        (1, 7, 300),
        (1, 30, 7),
        (1, 4, 30),
    ]
    for index, shape in enumerate(shapes):
        weights = rng.normal(0, 1.5 / shape[2] ** 0.5, (1, *shape))
        if shape == (1, 30, 7):
            weights *= rng.random(weights.shape) < 0.25
        signal = builder.activate(f"h{index}", builder.dense(f"s{index}", signal, weights, limit=4), "tanh")
    return builder.finish(signal)
