import numpy as np
import pytest

from evoflash.circuit.builder import Builder
from evoflash.circuit.network import Link, Network, Node
from evoflash.circuit.proof import prove
from evoflash.circuit.prune import prune
from evoflash.codegen.c.tune import tune
from evoflash.codegen.plan.lower import specialise

from support.exports.c_exports import expected
from support.random_circuits import interface_of, random_circuit, random_inputs


def assert_same_behaviour(circuit):
    pruned, rows = prune(circuit), random_inputs(circuit, 0, 8)
    prove(pruned)
    assert expected(pruned, rows) == expected(circuit, rows)
    return pruned


@pytest.mark.parametrize("first", range(200, 320, 40))
def test_outputs_and_state_stay_the_same(first):
    for seed in range(first, first + 40):
        assert_same_behaviour(random_circuit(seed, lookup=seed % 8 == 0))


def test_a_dead_unit_goes_with_the_input_that_only_it_reads(bench):
    builder = Builder(interface_of([(-64, 63)] * 3, [(-64, 63)]))
    first = np.array([[[1.0, 0, 2], [1, 1, 1], [-1, 0, 1]]])
    hidden = builder.activate("hidden", builder.dense("sums", builder.inputs(), first, limit=4), "tanh")
    circuit = builder.finish(builder.dense("motor", hidden, np.array([[[0.5, 0, -0.5]]]), limit=4))
    assert assert_same_behaviour(circuit).sizes["hidden"] == 2
    reading, layer, _ = specialise(circuit).stages
    assert (reading.count, layer.rows, layer.columns) == (2, 2, 2)


def test_a_graph_loses_dead_nodes_and_zero_links_but_not_its_memory():
    nodes = (
        Node("tanh", 0, (Link(0, 500),)),  # read only through a zero weight
        Node("tanh", 0, (Link(1, 500), Link(3, 500, delayed=True))),  # read by nothing else, but state
        Node("tanh", 0, (Link(2, 0), Link(1, 900))),
    )
    builder = Builder(interface_of([(-4096, 4096)] * 2, [(-64, 63)]))
    pruned = assert_same_behaviour(
        builder.finish(builder.graph("g", builder.inputs(), [Network(nodes, (2,))]))
    )
    network = next(op for op in pruned.operations if op.name == "g").networks[0]
    assert [len(node.links) for node in network.nodes] == [2, 1]


def test_a_sparse_layer_stores_no_zero():
    builder = Builder(interface_of([(-64, 63)] * 10, [(-64, 63)] * 10))
    circuit = builder.finish(builder.dense("motor", builder.inputs(), np.eye(10)[None], limit=1))
    assert tune(specialise(circuit), "size").stages[1].weights.size == 10
