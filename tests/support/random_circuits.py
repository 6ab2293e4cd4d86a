"""Seeded random circuits and inputs that lean toward the edges: ties, saturation, odd sizes, wide values."""

from dataclasses import replace

import numpy as np

from evoflash.circuit import network, operations as ops
from evoflash.circuit.arithmetic import ACTIVATIONS, SUM_LIMIT
from evoflash.circuit.builder import Builder
from evoflash.circuit.channels import Channel, Interface
from evoflash.circuit.circuit import Circuit
from evoflash.circuit.controller import Controller
from evoflash.circuit.network import Link, Network, Node
from evoflash.circuit.proof import prove
from evoflash.common.errors import InputError

RANGES = [(-32767, 32767), (-2047, 2047), (0, 4095), (-64, 63), (0, 1), (-5, 300), (-900, -17)]
SMALL_RANGES = [(-64, 63), (0, 1), (-3, 9), (5, 20)]
KINDS = ["constant", "dense", "rescale", "activate", "combine", "select", "join", "delay", "graph"]


def interface_of(input_ranges, output_ranges):
    def channels(stem, ranges):
        return [Channel(name=f"{stem}{i}", range=span, safe=span[0]) for i, span in enumerate(ranges)]

    return Interface.of(channels("x", input_ranges), channels("y", output_ranges))


def random_mlp_controller(seed, inputs, hidden, outputs):
    rng = np.random.default_rng(seed)
    sensors = [Channel(name=f"x{i}", range=(-2047, 2047)) for i in range(inputs)]
    actuators = [Channel(name=f"y{i}", range=(-2047, 2047)) for i in range(outputs)]
    builder = Builder(Interface.of(sensors, actuators))
    signal = builder.inputs()
    for name, size in (("hidden", hidden), ("motor", outputs)):
        weights = rng.normal(0, 1.5 / signal.size**0.5, (1, size, signal.size))
        sums = builder.dense(f"{name}_sums", signal, weights, rng.normal(0, 0.3, (1, size)), limit=4)
        signal = builder.activate(name, sums, "tanh")
    return Controller(builder.finish(signal), period=0.02)


def random_inputs(circuit, seed, steps):
    """Rows of int16 values: within range, on its ends, just past them and far outside."""
    rng = np.random.default_rng(seed)
    low, high = np.array([channel.range for channel in circuit.interface.inputs]).T
    shape = (steps, len(low))
    inside = [rng.integers(low, high + 1, shape) for _ in range(7)]
    edges = [low, high, low - 1, high + 1, -32768, 32767, rng.integers(-2, 3, shape)]
    rows = np.choose(rng.integers(0, 14, shape), inside + edges)
    return rows.clip(-32768, 32767).tolist()


def random_circuit(seed, population=1, *, lookup=False):
    """A proven circuit. With `lookup` it also holds a `Lookup`, and so cannot be stored."""
    return _Generator(seed, population, lookup).circuit()


class _Generator:
    def __init__(self, seed, population, lookup):
        self.rng = np.random.default_rng(seed)
        self.population = population
        ranges = [self.pick(SMALL_RANGES if lookup else RANGES) for _ in range(self.between(1, 7))]
        self.interface = interface_of(ranges, [(-1, 1)])
        self.operations = []
        self.open_delays = []
        self.add(self.constant(ops.INPUT, individuals=population))
        if lookup:
            levels = max(high - low + 1 for low, high in ranges)
            tables = self.parameter((len(ranges), levels, self.between(1, 5)), self.pick([900, 1 << 24]))
            self.add(ops.Lookup(name=self.name(), tables=tables))

    def circuit(self):
        for _ in range(self.between(3, 14)):
            self.add(getattr(self, self.pick(KINDS))(self.signal()))
        for name in self.open_delays:
            self.close(name)
        # Mostly show everything at the outputs; sometimes leave dead operations.
        read = {name for op in self.operations for name in op.operands}
        shown = [op.name for op in self.operations if op.name not in read and self.chance(0.85)]
        last = None
        for name in shown or [self.operations[-1].name]:
            scaled = self.add(self.rescale(name, limit=32767))
            last = self.add(ops.Join(name=self.name(), source=last, other=scaled)) if last else scaled
        ranges = [(-32767, 32767)] * len(self.bounds[last].low)
        outputs = interface_of([(0, 1)], ranges).outputs
        circuit = Circuit(Interface(self.interface.inputs, outputs), tuple(self.operations))
        prove(circuit)
        return circuit

    def add(self, operation):
        """Keeps the operation if the proof accepts it."""
        zero = ops.Constant(name="end", values=np.zeros((1, 1), np.int32), limit=0)
        try:
            self.bounds = prove(Circuit(self.interface, (*self.operations, operation, zero)))
        except InputError:
            return None
        del self.bounds["end"]
        self.operations.append(operation)
        return operation.name

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def pick(self, choices):
        return choices[self.between(0, len(choices) - 1)]

    def name(self):
        return f"s{len(self.operations)}"

    def signal(self):
        names = list(self.bounds)
        return names[-1] if self.chance(0.5) and len(names) > 2 else self.pick([ops.INPUT, *names])

    def size(self, name):
        return len(self.bounds[name].low)

    def peak(self, name):
        return max(int(self.bounds[name].magnitude.max()), 1)

    def narrow(self, name):
        return name if self.bounds[name].is_narrow else self.add(self.rescale(name, limit=32767))

    def resized(self, name, size):
        return name if self.size(name) == size else self.add(self.select(name, size))

    def individuals(self):
        return self.population if self.chance(0.7) else 1

    def numbers(self, shape, limit):
        """Some are 0, some at the limit, and some a power of two, which makes ties."""
        power = 1 << self.rng.integers(0, max(limit.bit_length(), 1), shape)
        special = self.rng.choice([-1, 1], shape) * np.choose(
            self.rng.integers(0, 3, shape), [0, limit, power]
        )
        plain = self.rng.integers(-limit, limit + 1, shape)
        return np.where(self.rng.random(shape) < 0.3, special, plain).clip(-limit, limit).astype(np.int32)

    def parameter(self, shape, limit, individuals=None):
        return self.numbers((individuals or self.individuals(), *shape), limit)

    def constant(self, _source, individuals=None):
        limit = self.pick([3, 4096, 32767, 1 << 22])
        values = self.parameter((self.between(1, 9),), limit, individuals)
        return ops.Constant(name=self.name(), values=values, limit=limit)

    def dense(self, source):
        source = self.narrow(source)
        size = self.size(source)
        groups = self.pick([count for count in range(1, min(size, 8) + 1) if size % count == 0])
        rows, columns = self.between(1, 7), size // groups
        bias_limit = self.pick([0, 100, 1 << 24])
        room = (SUM_LIMIT - (1 << 26)) // (columns * self.peak(source))
        limit = min(self.pick([2, 1024, 32767, 32767]), room)
        weights = self.parameter((groups, rows, columns), limit)
        bias = self.parameter((groups * rows,), bias_limit)
        return ops.Dense(
            name=self.name(), source=source, weights=weights, bias=bias, limit=limit, bias_limit=bias_limit
        )

    def rescale(self, source, limit=None):
        size, peak = self.size(source), self.peak(source)
        limit = limit or self.pick([100, 4096, 32767, 1 << 20, 1 << 28])
        shape = self.pick([(1,), (size,)])
        room = (SUM_LIMIT - 1) // 2 // peak
        gain = self.numbers(shape, min(room, self.pick([3, 40, 5000])))
        gain = np.where((gain == 0) | self.chance(0.3), 1, gain)
        spare = SUM_LIMIT - 1 - peak * int(np.abs(gain).max())
        offset = self.numbers(shape, min(self.pick([0, 9, peak]), spare // 2))
        fitting = max((peak * int(np.abs(gain).max()) // limit).bit_length(), 1)
        shift = (fitting + self.rng.integers(-3, 2, shape)).clip(0, max((spare // 2).bit_length() - 1, 0))
        low = -limit + self.rng.integers(0, limit, shape) * self.chance(0.3)
        high = limit - self.rng.integers(0, limit, shape) * self.chance(0.3)
        settings = {"gain": gain, "offset": offset, "shift": shift, "low": low, "high": high}
        full = {key: np.broadcast_to(value, size).astype(np.int32) for key, value in settings.items()}
        return ops.Rescale(name=self.name(), source=source, **full)

    def activate(self, source):
        shift = max(self.peak(source).bit_length() - self.pick([12, 14, 14, 16, 30]), 0)
        return ops.Activate(
            name=self.name(), source=source, function=self.pick(list(ACTIVATIONS)), shift=shift
        )

    def combine(self, source):
        function = self.pick(["add", "subtract", "multiply", "min", "max"])
        other = self.resized(self.pick(list(self.bounds)), self.size(source))
        if function == "multiply":
            source, other = self.narrow(source), self.narrow(other)
        return ops.Combine(name=self.name(), source=source, other=other, function=function)

    def select(self, source, size=None):
        shape = (self.individuals(), size or self.between(1, 9))
        indices = self.rng.integers(0, self.size(source), shape).astype(np.int32)
        return ops.Select(name=self.name(), source=source, indices=indices)

    def join(self, source):
        return ops.Join(name=self.name(), source=source, other=self.pick(list(self.bounds)))

    def delay(self, source):
        """Of an earlier signal, or for now of itself, until `close` makes it a feedback loop."""
        if self.chance(0.5):
            peak = self.peak(source)
            return ops.Delay(name=self.name(), source=source, size=self.size(source), low=-peak, high=peak)
        limit = self.pick([4096, 32767, 1 << 26])
        self.open_delays.append(self.name())
        return ops.Delay(
            name=self.name(), source=self.name(), size=self.between(1, 7), low=-limit, high=limit
        )

    def close(self, name):
        position, delay = next((i, op) for i, op in enumerate(self.operations) if op.name == name)
        source = self.add(self.rescale(self.resized(self.signal(), delay.size), limit=delay.high))
        self.operations[position] = replace(delay, source=source)

    def graph(self, source):
        source = self.narrow(source)
        outputs = self.between(1, 4)
        networks = tuple(self.network(self.size(source), outputs) for _ in range(self.individuals()))
        return ops.Graph(name=self.name(), source=source, networks=networks)

    def network(self, inputs, outputs):
        count = self.between(1, 7)
        plastic, recurrent = self.pick([0, 0.6, 0.6]), self.pick([0, 0.3, 0.3])

        def link(index, learns):
            delayed, modulatory = self.chance(recurrent), self.chance(0.2)
            source = inputs + self.between(0, count - 1) if delayed else self.between(0, inputs + index - 1)
            limit = network.PLASTIC_LIMIT if learns and not modulatory else 32767
            return Link(source, int(self.numbers((), self.pick([700, 1500, limit]))), delayed, modulatory)

        def node(index):
            learns = self.chance(plastic)
            rates = self.numbers((5,), self.pick([8, 600, network.RATE_LIMIT])).tolist()
            bias = int(self.numbers((), self.pick([0, 4096, 4096, network.BIAS_LIMIT])))
            links = tuple(link(index, learns) for _ in range(self.between(0, 5)))
            return Node(self.pick(list(ACTIVATIONS)), bias, links, tuple(rates) if learns else None)

        nodes = tuple(node(index) for index in range(count))
        return Network(nodes, (count - 1, *(self.between(0, count - 1) for _ in range(outputs - 1))))
