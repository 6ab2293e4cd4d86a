"""Lays a network of any shape out as tables, and the stages that walk them."""

from ...circuit.network import Link, Network
from .stages import Array, Element, Learning, Loop, Stage, Walk


def graph_stages(
    network: Network, source: Array, name: str, label: str
) -> tuple[list[Stage], list[Array], Element]:
    """The stages, the state that they keep, and where the outputs are afterwards."""
    nodes, inputs = network.nodes, source.size
    remembered = network.remembered(inputs)
    slots = {node: inputs + slot for slot, node in enumerate(remembered)}
    first_node = inputs + len(remembered)
    values = Array(f"{name}_values", "scratch", first_node + len(nodes), 16)
    memory = Array(f"{name}_memory", "state", len(remembered), 16)
    learned = Array(f"{name}_learned", "state", network.learning_links(), 32)

    def table(role: str, entries: list[int]) -> Array:
        return Array.table(f"{name}_{role}", entries)

    def place(link: Link) -> int:
        if link.delayed:
            return slots[link.source - inputs]
        return link.source if link.source < inputs else link.source - inputs + first_node

    def at(role: str, indices: list[int]) -> Element:
        return Element(values, table(role, [first_node + index for index in indices]))

    ordinary = [[link for link in node.links if not link.modulatory] for node in nodes]
    learners = [index for index, node in enumerate(nodes) if node.rates and ordinary[index]]
    rules = {index: row + 1 for row, index in enumerate(learners)}
    # Drop the modulatory links of nodes that do not learn, since they have no effect.
    gating = [[link for link in node.links if link.modulatory and i in rules] for i, node in enumerate(nodes)]
    links = [link for own, gates in zip(ordinary, gating, strict=True) for link in own + gates]
    functions = tuple(sorted({node.activation for node in nodes}))
    learning = Learning(
        rules=table("rules", [rules.get(index, 0) for index in range(len(nodes))]),
        rates=table("rates", [rate for index in learners for rate in nodes[index].rates or ()]),
        gates=table("gates", [len(gates) for gates in gating]),
        learned=learned,
    )
    walk = Walk(
        label=label,
        name=name,
        values=values,
        first_node=first_node,
        functions=functions,
        activations=table("activations", [functions.index(node.activation) for node in nodes]),
        biases=table("biases", [node.bias for node in nodes]),
        fan_ins=table("fan_ins", [len(own) for own in ordinary]),
        sources=table("sources", [place(link) for link in links]),
        weights=table("weights", [link.weight for link in links]),
        learning=learning if learners else None,
    )
    gather = Loop(label=f"{label}: inputs", target=values, count=inputs, value=Element(source))
    stages: list[Stage] = [gather, walk]
    if remembered:
        size = memory.size
        recall = Loop(
            label=f"{label}: recall", target=values, start=inputs, count=size, value=Element(memory)
        )
        keep = Loop(label=f"{label}: remember", target=memory, count=size, value=at("kept", remembered))
        stages = [gather, recall, walk, keep]
    return stages, [array for array in (memory, learned) if array.size], at("outputs", list(network.outputs))
