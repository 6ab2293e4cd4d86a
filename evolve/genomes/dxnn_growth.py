"""DXNN's first genomes, and the mutations that grow them."""

from random import Random

from .dxnn import BIAS, RATES, DxnnSpace, Genome, Group, Neuron, Topology, fresh_weights

_MODULATORY_SHARE = 0.3
_ATTEMPTS = 20  # a network that has reached its caps may have no mutation left


def first_genome(space: DxnnSpace, rng: Random) -> Genome:
    """One neuron for each output, fed by every input."""
    draft = Draft(space, Genome(Topology((), (), -1), [], []), rng)
    for _ in range(space.outputs):
        neuron = draft.new_neuron(0.0)
        draft.outputs.append(neuron)
        for modulatory in (False, True) if space.modulated else (False,):
            for source in range(len(space.input_groups)):
                draft.link(source, neuron, modulatory)
    return draft.genome()


class Draft:
    """An offspring while it is mutated. Each mutation says whether it was possible."""

    def __init__(self, space: DxnnSpace, parent: Genome, rng: Random) -> None:
        self._space, self._rng = space, rng
        self._first = len(space.input_groups)  # the first neuron, as a source
        self.neurons, self.outputs = list(parent.topology.neurons), list(parent.topology.outputs)
        self.weights, self.changes = list(parent.weights), list(parent.changes)
        self._generation = parent.topology.generation + 1

    def genome(self) -> Genome:
        topology = Topology(tuple(self.neurons), tuple(self.outputs), self._generation)
        return Genome(topology, self.weights, self.changes)

    def grow(self) -> None:
        mutations = (self._add_bias, self._add_out_link, self._add_in_link, self._add_neuron, self._splice)
        for _ in range(_ATTEMPTS):
            if self._rng.choices(mutations, (1, 4, 4, 4, 4))[0]():
                return

    def new_neuron(self, layer: float) -> int:
        self.neurons.append(Neuron(layer, self._generation, ()))
        if self._space.rates:
            self._add_group(len(self.neurons) - 1, RATES, self._space.rates)
        return len(self.neurons) - 1

    def link(self, source: int, target: int, modulatory: bool = False) -> bool:
        groups = self.neurons[target].groups
        width = len(self._space.input_groups[source]) if source < self._first else 1
        if sum(len(group.genes) for group in groups) + width > self._space.max_fan_in:
            return False
        if any(group.source == source and group.modulatory == modulatory for group in groups):
            return False
        self._add_group(target, source, width, modulatory)
        if source >= self._first:
            self._rewire(source - self._first, self.neurons[source - self._first].groups)
        return True

    def _add_group(self, target: int, source: int | str, width: int, modulatory: bool = False) -> None:
        genes = range(len(self.weights), len(self.weights) + width)
        self.weights += fresh_weights(width, self._rng)
        self.changes += [0.0] * width
        self._rewire(target, (*self.neurons[target].groups, Group(source, genes, modulatory)))

    def _rewire(self, index: int, groups: tuple[Group, ...]) -> None:
        self.neurons[index] = Neuron(self.neurons[index].layer, self._generation, groups)

    def _any_neuron(self) -> int:
        return self._rng.randrange(len(self.neurons))

    def _any_source(self) -> int:
        return self._rng.randrange(self._first + len(self.neurons))

    def _any_kind(self) -> bool:
        return self._space.modulated and self._rng.random() < _MODULATORY_SHARE

    def _add_bias(self) -> bool:
        target = self._any_neuron()
        if any(group.source == BIAS for group in self.neurons[target].groups):
            return False
        self._add_group(target, BIAS, 1)
        return True

    def _add_out_link(self) -> bool:
        return self.link(self._first + self._any_neuron(), self._any_neuron(), self._any_kind())

    def _add_in_link(self) -> bool:
        return self.link(self._any_source(), self._any_neuron(), self._any_kind())

    def _add_neuron(self) -> bool:
        source, target = self._any_source(), self._any_neuron()
        full = sum(len(group.genes) for group in self.neurons[target].groups) >= self._space.max_fan_in
        if full or len(self.neurons) >= self._space.max_neurons:
            return False
        new = self.new_neuron(self.neurons[self._any_neuron()].layer)
        self.link(source, new)
        return self.link(self._first + new, target, self._any_kind())

    def _splice(self) -> bool:
        """Puts a neuron into a link that leads forward from a neuron, to another or to an output."""
        if len(self.neurons) >= self._space.max_neurons:
            return False
        origin = self._any_neuron()
        source, layer = self._first + origin, self.neurons[origin].layer
        links: list[tuple[int, Group | None]] = [
            (target, group)
            for target, neuron in enumerate(self.neurons)
            if neuron.layer > layer
            for group in neuron.groups
            if group.source == source
        ]
        links += [(slot, None) for slot, neuron in enumerate(self.outputs) if neuron == origin]
        if not links:
            return False
        target, cut = self._rng.choice(links)
        following = min((neuron.layer for neuron in self.neurons if neuron.layer > layer), default=layer + 1)
        if cut and following == self.neurons[target].layer:
            following = (layer + following) / 2
        new = self.new_neuron(following)
        self.link(source, new)
        if cut:
            moved = cut._replace(source=self._first + new)
            self._rewire(target, tuple(moved if g == cut else g for g in self.neurons[target].groups))
            self.weights[cut.genes.start], self.changes[cut.genes.start] = self._rng.random() - 0.5, 0.0
        else:
            self.outputs[target] = new
        return True
