"""An evolved topology: the data of a `Graph` operation.

Nodes are computed in order, all in Q12, with `round(value, n)` meaning `round_shift`:

    weight = link.weight + round(learned, 10)            # learned is 0 on a link that does not learn
    term   = round(weight * pre, 10)                     # pre is the value at the link's source
    post   = activation(bias + sum of the terms of ordinary links)

A node with `rates` then changes each of its ordinary links, with pre and post clamped to +-1:

    gate    = tanh(sum of the terms of modulatory links), or 1 if it has none
    a..e    = round(rate * gate, 12)
    change  = a * round(pre * post, 12) + b * pre + c * post + d * 4096
              - e * round(round(post * post, 12) * weight, 10)
    learned = learned + round(change, 4), clamped so that
              |link.weight * 1024 + learned| <= PLASTIC_LIMIT * 1024
"""

from typing import Annotated, NamedTuple

from pydantic import Field

from .arithmetic import ACTIVATIONS, NARROW_MAX

WEIGHT_BITS = 10
PLASTIC_LIMIT = 6434  # 2 pi in Q10
RATE_LIMIT = 16384  # 4 in Q12
BIAS_LIMIT = 1 << 20
MAX_FAN_IN = 1000
MAX_NODES = 4096

Whole = Annotated[int, Field(strict=True)]


class Link(NamedTuple):
    source: Whole  # counts the graph's inputs, then its nodes
    weight: Whole  # Q10
    delayed: bool = False  # reads the node's value of the step before, 0 after a reset
    modulatory: bool = False


class Node(NamedTuple):
    activation: str
    bias: Whole  # Q12
    links: tuple[Link, ...]
    rates: tuple[Whole, Whole, Whole, Whole, Whole] | None = None  # Q12


class Network(NamedTuple):
    nodes: tuple[Node, ...]
    outputs: tuple[Whole, ...]  # indices into nodes

    def remembered(self, inputs: int) -> list[int]:
        """The nodes whose last value is state, in order."""
        return sorted({link.source - inputs for node in self.nodes for link in node.links if link.delayed})

    def learning_links(self) -> int:
        """How many links have a learned part. In the state these follow the remembered nodes, in order."""
        return sum(not link.modulatory for node in self.nodes if node.rates for link in node.links)

    def check(self, inputs: int) -> None:
        """Within these limits no sum can reach 2^30, whatever the inputs."""
        if len(self.nodes) > MAX_NODES:
            raise ValueError(f"a graph has at most {MAX_NODES} nodes")
        if not all(0 <= output < len(self.nodes) for output in self.outputs):
            raise ValueError("a graph's output is not one of its nodes")
        for index, node in enumerate(self.nodes):
            if node.activation not in ACTIVATIONS:
                raise ValueError(f"node {index} has the unknown activation {node.activation!r}")
            rate = max(map(abs, node.rates or [0]))
            if len(node.links) > MAX_FAN_IN or abs(node.bias) > BIAS_LIMIT or rate > RATE_LIMIT:
                raise ValueError(f"node {index} could overflow: too many links, or too large a bias or rate")
            for link in node.links:
                first, end = (inputs, inputs + len(self.nodes)) if link.delayed else (0, inputs + index)
                if not first <= link.source < end:
                    raise ValueError(f"node {index} reads a value that does not exist yet")
                if abs(link.weight) > (PLASTIC_LIMIT if node.rates and not link.modulatory else NARROW_MAX):
                    raise ValueError(f"node {index} could overflow: the weight {link.weight} is too large")
