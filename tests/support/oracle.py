"""A second opinion on what a circuit means, in plain Python integers.

It shares no code or constant with the product, and uses branches and division where that uses bit tricks.
"""

import operator

ONE = 4096
LARGEST = 32767


def limited(value, low, high):
    if value < low:
        return low
    return high if value > high else value


def rounded(value, bits):
    """value / 2^bits, with halves away from zero."""
    whole, rest = divmod(abs(value), 2**bits)
    if 2 * rest >= 2**bits:
        whole += 1
    return whole if value >= 0 else -whole


def tanh(x):
    if x < 0:
        return -tanh(-x)
    x = min(x, 11264)
    return x * (18460 - x * (28305 - x * 14719 // 2**14) // 2**14) // 2**14


def sigmoid(x):
    if x < 0:
        return ONE - sigmoid(-x)
    return ONE // 2 + tanh(x // 2) // 2


def log2(x):
    x = limited(x, 16, LARGEST)
    top_bit = x.bit_length() - 1
    f = x * 2 ** (14 - top_bit) - 2**14
    return (top_bit - 12) * ONE + f * (23312 - f * (9537 - f * 2609 // 2**14) // 2**14) // 2**16


def exp2(x):
    whole, f = divmod(limited(x, -13 * ONE, 3 * ONE - 1), ONE)
    mantissa = 2**14 + f * (11402 + f * (3684 + f * 1298 // ONE) // ONE) // ONE
    return mantissa // 2 ** (2 - whole)


def gaussian(x):
    square = min(x * x // ONE, 16 * ONE)
    return exp2(-(square * 5909 // ONE))


def sine(x):
    half_turns, phase = divmod(x, ONE)
    square = (phase - ONE // 2) ** 2 // 2**8
    height = ONE - square * (20054 - square * 3670 // 2**14) // 2**16
    return -height if half_turns % 2 else height


FUNCTIONS = {
    "identity": lambda x: limited(x, -LARGEST, LARGEST),
    "relu": lambda x: limited(x, 0, LARGEST),
    "abs": lambda x: limited(abs(x), 0, LARGEST),
    "tanh": tanh,
    "sigmoid": sigmoid,
    "log2": log2,
    "exp2": exp2,
    "gaussian": gaussian,
    "sine": sine,
    "cosine": lambda x: sine(x + ONE // 2),
}
COMBINERS = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "min": min, "max": max}


class Oracle:
    """Runs a circuit of one individual. After a step, `signals` holds every signal by name."""

    def __init__(self, circuit):
        assert circuit.population == 1
        self.circuit = circuit
        self.reset()

    def reset(self):
        self.signals = {}
        self.delayed = {op.name: [0] * op.size for op in self.circuit.operations if op.op == "delay"}
        self.graphs = {
            op.name: _Graph(op.networks[0], self.circuit.sizes[op.source])
            for op in self.circuit.operations
            if op.op == "graph"
        }

    def step(self, inputs):
        channels = self.circuit.interface.inputs
        self.signals = {"input": [limited(int(x), *c.range) for x, c in zip(inputs, channels, strict=True)]}
        for op in self.circuit.operations:
            self.signals[op.name] = getattr(self, f"_{op.op}")(op)
        self.delayed = {
            op.name: self.signals[op.source] for op in self.circuit.operations if op.op == "delay"
        }
        return self.signals[self.circuit.operations[-1].name]

    def state(self):
        values = []
        for op in self.circuit.operations:
            if op.op == "delay":
                values += self.delayed[op.name]
            elif op.op == "graph":
                values += self.graphs[op.name].state()
        return values

    def checksum(self):
        digest = 0
        for value in self.state():
            upper, lower = divmod(value % 2**32, 2**16)
            digest = ((digest * 31 + lower) * 31 + upper) % 2**16
        return digest

    def _constant(self, op):
        return op.values[0].tolist()

    def _dense(self, op):
        source, biases = iter(self.signals[op.source]), iter(op.bias[0].tolist())
        sums = []
        for rows in op.weights[0].tolist():
            group = [next(source) for _ in rows[0]]
            sums += [next(biases) + sum(map(operator.mul, row, group, strict=True)) for row in rows]
        return sums

    def _rescale(self, op):
        settings = (array.tolist() for array in (op.gain, op.offset, op.shift, op.low, op.high))
        return [
            limited(rounded(x * gain + offset, shift), low, high)
            for x, gain, offset, shift, low, high in zip(self.signals[op.source], *settings, strict=True)
        ]

    def _activate(self, op):
        return [FUNCTIONS[op.function](rounded(x, op.shift)) for x in self.signals[op.source]]

    def _combine(self, op):
        return list(map(COMBINERS[op.function], self.signals[op.source], self.signals[op.other], strict=True))

    def _select(self, op):
        return [self.signals[op.source][index] for index in op.indices[0].tolist()]

    def _join(self, op):
        return self.signals[op.source] + self.signals[op.other]

    def _delay(self, op):
        return self.delayed[op.name]

    def _graph(self, op):
        return self.graphs[op.name].step(self.signals[op.source])

    def _lookup(self, op):
        inputs = zip(op.tables[0], self.signals["input"], self.circuit.interface.inputs, strict=True)
        rows = [table[x - channel.range[0]].tolist() for table, x, channel in inputs]
        return [sum(column) for column in zip(*rows, strict=True)]


class _Graph:
    def __init__(self, network, inputs):
        self.network = network
        self.before = [0] * (inputs + len(network.nodes))
        self.learned = {
            (n, k): 0
            for n, node in enumerate(network.nodes)
            for k, link in enumerate(node.links)
            if node.rates is not None and not link.modulatory
        }

    def state(self):
        read_later = {link.source for node in self.network.nodes for link in node.links if link.delayed}
        return [value for i, value in enumerate(self.before) if i in read_later] + list(self.learned.values())

    def step(self, inputs):
        now = list(inputs)
        for n, node in enumerate(self.network.nodes):
            ordinary, modulatory, seen = [], [], {}
            for k, link in enumerate(node.links):
                pre = self.before[link.source] if link.delayed else now[link.source]
                weight = link.weight + rounded(self.learned.get((n, k), 0), 10)
                (modulatory if link.modulatory else ordinary).append(rounded(weight * pre, 10))
                seen[k] = pre, weight
            now.append(FUNCTIONS[node.activation](node.bias + sum(ordinary)))
            if node.rates is not None:
                self.learn(n, seen, limited(now[-1], -ONE, ONE), tanh(sum(modulatory)) if modulatory else ONE)
        self.before = now
        return [now[len(inputs) + output] for output in self.network.outputs]

    def learn(self, n, seen, post, gate):
        node = self.network.nodes[n]
        a, b, c, d, e = (rounded(rate * gate, 12) for rate in node.rates)
        for k, link in enumerate(node.links):
            if link.modulatory:
                continue
            pre, weight = limited(seen[k][0], -ONE, ONE), seen[k][1]
            change = a * rounded(pre * post, 12) + b * pre + c * post + d * ONE
            change -= e * rounded(rounded(post * post, 12) * weight, 10)
            room = (-6434 - link.weight) * 1024, (6434 - link.weight) * 1024
            self.learned[n, k] = limited(self.learned[n, k] + rounded(change, 4), *room)
