"""The host's meaning of each operation: runs a packed `Program` on chunks of sixteen lanes.

Row r of a chunk is `chunk[r * LANES : (r + 1) * LANES]`. Only compiled code can run these functions.
"""

from functools import cache

from . import arithmetic
from . import program as op
from .arithmetic import ONE, Integers, clamp, round_shift
from .lanes import LANES, broadcast, element, load, load_four, offset, opaque, pair_products, store
from .native import Native, Pointer, compile_native
from .network import PLASTIC_LIMIT, WEIGHT_BITS

IDENTITY, TANH, SIGMOID, RELU, ABS, LOG2, EXP2, GAUSSIAN, SINE, COSINE = range(len(arithmetic.ACTIVATIONS))


@cache
def compiled_step() -> Native:
    return compile_native(step, "IIIIiiIIi")


def step(
    code: Pointer,
    shared: Pointer,
    private: Pointer,
    memory: Pointer,
    rows: int,
    lanes: int,
    inputs: Pointer,
    outputs: Pointer,
    stride: int,
) -> int:
    """One control step. Channel c of lane l is at `c * stride + l` in `inputs` and `outputs`."""
    while code[0] != op.END:
        kind, size = code[0], code[2]
        for first in range(0, lanes, LANES):
            chunk = offset(memory, first * rows)
            target, source = offset(chunk, code[1] * LANES), offset(chunk, code[3] * LANES)
            if kind == op.DENSE:
                _dense(code, shared, chunk, target, source)
            elif kind == op.ACTIVATE:
                _activate_rows(code[4], code[5], size, target, source)
            elif kind == op.RESCALE:
                _rescale(offset(shared, code[4]), size, target, source)
            elif kind == op.READ:
                ranges = offset(shared, code[4])
                for i in range(size):
                    store(
                        target,
                        i * LANES,
                        clamp(load(inputs, i * stride + first), ranges[2 * i], ranges[2 * i + 1]),
                    )
            elif kind == op.WRITE:
                for i in range(size):
                    store(outputs, i * stride + first, load(source, i * LANES))
            elif kind == op.COPY:
                for i in range(size):
                    store(target, i * LANES, load(source, i * LANES))
            elif kind == op.CONSTANT:
                for i in range(size):
                    store(target, i * LANES, _parameter(shared, chunk, code[4], i))
            elif kind == op.COMBINE:
                _combine(code[5], size, target, source, offset(chunk, code[4] * LANES))
            elif kind == op.SELECT:
                _select(code[4], shared, chunk, size, target, source)
            elif kind == op.LOOKUP:
                _lookup(code, shared, private, chunk, target, source, min(LANES, lanes - first))
            else:
                for lane in range(min(LANES, lanes - first)):
                    _graph(
                        offset(private, chunk[lane] + code[4]),
                        offset(chunk, lane),
                        size,
                        offset(target, lane),
                    )
        code = offset(code, op.WORDS)
    return 1


def _parameter(shared: Pointer, chunk: Pointer, place: int, index: int) -> Integers:
    if place < 0:
        return broadcast(shared[~place + index])
    return load(chunk, (place + index) * LANES)


def _dense(code: Pointer, shared: Pointer, chunk: Pointer, target: Pointer, source: Pointer) -> None:
    weights, bias = code[4], code[5]
    for row in range(code[6] * code[2]):
        store(target, row * LANES, _parameter(shared, chunk, bias, row))
    # Inlined once for shared and once for varying weights, so that the inner loops hold no test.
    if weights < 0:
        _add_products(code, offset(shared, ~weights), 1, chunk, target, source)
    else:
        _add_products(code, offset(chunk, weights * LANES), LANES, chunk, target, source)


def _weight(weights: Pointer, width: int, index: int) -> Integers:
    return broadcast(weights[index]) if width == 1 else load(weights, index * LANES)


def _pair(source: Pointer) -> Integers:
    # An odd last column meets a zero weight, so whatever follows it does no harm.
    return (load(source, 0) & 0xFFFF) | (load(source, LANES) << 16)


def _add_products(
    code: Pointer, weights: Pointer, width: int, chunk: Pointer, target: Pointer, source: Pointer
) -> None:
    """Weights lie in the order in which they are used: see `program._in_kernel_order`."""
    rows, groups, columns, paired = code[2], code[6], code[7], offset(chunk, code[8] * LANES)
    end = (columns + 1 >> 1) * LANES
    for _ in range(groups):
        at = 0
        while at < end:
            store(paired, at, _pair(offset(source, 2 * at)))
            at = opaque(at + LANES)
        source, left = offset(source, columns * LANES), rows + 0
        while left >= 4:  # four sums at once hide the latency of each
            a, b, c, d = (
                load(target, 0),
                load(target, LANES),
                load(target, 2 * LANES),
                load(target, 3 * LANES),
            )
            at = 0
            while at < end:
                x = load(paired, at)
                a = a + pair_products(x, _weight(weights, width, 0))
                b = b + pair_products(x, _weight(weights, width, 1))
                c = c + pair_products(x, _weight(weights, width, 2))
                d = d + pair_products(x, _weight(weights, width, 3))
                weights, at = offset(weights, 4 * width), opaque(at + LANES)
            store(target, 0, a)
            store(target, LANES, b)
            store(target, 2 * LANES, c)
            store(target, 3 * LANES, d)
            target, left = offset(target, 4 * LANES), left - 4
        while left > 0:
            a, at = load(target, 0), 0
            while at < end:
                a = a + pair_products(load(paired, at), _weight(weights, width, 0))
                weights, at = offset(weights, width), opaque(at + LANES)
            store(target, 0, a)
            target, left = offset(target, LANES), left - 1


def _activation(function: int, x: Integers) -> Integers:
    if function == TANH:
        return arithmetic.tanh(x)
    if function == SIGMOID:
        return arithmetic.sigmoid(x)
    if function == IDENTITY:
        return arithmetic.identity(x)
    if function == RELU:
        return arithmetic.relu(x)
    if function == ABS:
        return arithmetic.absolute(x)
    if function == LOG2:
        return arithmetic.log2(x)
    if function == EXP2:
        return arithmetic.exp2(x)
    if function == GAUSSIAN:
        return arithmetic.gaussian(x)
    if function == SINE:
        return arithmetic.sine(x)
    return arithmetic.cosine(x)


def _activate_rows(function: int, shift: int, size: int, target: Pointer, source: Pointer) -> None:
    # The two usual functions get loops of their own, with their constants in registers.
    shifts = broadcast(shift)
    if function == TANH:
        for i in range(size):
            store(target, i * LANES, arithmetic.tanh(round_shift(load(source, i * LANES), shifts)))
    elif function == SIGMOID:
        for i in range(size):
            store(target, i * LANES, arithmetic.sigmoid(round_shift(load(source, i * LANES), shifts)))
    else:
        for i in range(size):
            store(target, i * LANES, _activation(function, round_shift(load(source, i * LANES), shifts)))


def _rescale(settings: Pointer, size: int, target: Pointer, source: Pointer) -> None:
    for i in range(size):
        own = offset(settings, 5 * i)
        rounded = round_shift(load(source, i * LANES) * own[0] + own[1], broadcast(own[2]))
        store(target, i * LANES, clamp(rounded, own[3], own[4]))


def _combine(function: int, size: int, target: Pointer, source: Pointer, other: Pointer) -> None:
    for i in range(size):
        a, b = load(source, i * LANES), load(other, i * LANES)
        if function == op.MULTIPLY:
            result = a * b
        elif function == op.ADD:
            result = a + b
        elif function == op.SUBTRACT:
            result = a - b
        elif function == op.MIN:
            result = min(a, b)
        else:
            result = max(a, b)
        store(target, i * LANES, result)


def _select(place: int, shared: Pointer, chunk: Pointer, size: int, target: Pointer, source: Pointer) -> None:
    for i in range(size):
        if place < 0:
            store(target, i * LANES, load(source, shared[~place + i] * LANES))
        else:
            for lane in range(LANES):
                target[i * LANES + lane] = source[chunk[(place + i) * LANES + lane] * LANES + lane]


def _lookup(
    code: Pointer,
    shared: Pointer,
    private: Pointer,
    chunk: Pointer,
    target: Pointer,
    source: Pointer,
    lanes: int,
) -> None:
    size, origins, inputs, places = code[2], offset(shared, code[4]), code[5], offset(chunk, code[6] * LANES)
    width = (size + 3) & ~3
    for i in range(inputs):
        store(places, i * LANES, load(chunk, 0) + load(source, i * LANES) * width + origins[i])
    for first in range(0, size, 4):
        columns = offset(private, first)
        for lane in range(lanes):
            total = load_four(columns, places[lane])
            for i in range(1, inputs):
                total = total + load_four(columns, places[i * LANES + lane])
            for k in range(4):
                if first + k < size:
                    target[(first + k) * LANES + lane] = element(total, k)


def _graph(words: Pointer, lane: Pointer, size: int, target: Pointer) -> None:
    """One lane's network, as `program._encode` wrote it. Links are (row, weight) pairs."""
    nodes, values, learned = words[0], offset(lane, words[1] * LANES), offset(lane, words[2] * LANES)
    words = offset(words, 3)
    for node in range(nodes):
        kind, function, bias, count, links = words[0], words[1], words[2], words[3], offset(words, 4)
        words = offset(links, 2 * count)
        total = bias + 0
        if kind == op.FIXED:
            total += _weighted_sum(links, count, lane)
        else:
            for k in range(count):
                weight = links[2 * k + 1] + round_shift(learned[k * LANES], WEIGHT_BITS)
                total += round_shift(weight * lane[links[2 * k] * LANES], WEIGHT_BITS)
        post = _activation(function, total)
        values[node * LANES] = post
        if kind != op.FIXED:
            gate = (
                arithmetic.tanh(_weighted_sum(offset(words, 6), words[5], lane))
                if kind == op.MODULATED
                else ONE
            )
            _learn(words, gate, clamp(post, -ONE, ONE), links, count, lane, learned)
            words, learned = offset(words, 6 + 2 * words[5]), offset(learned, count * LANES)
    for i in range(size):
        target[i * LANES] = lane[words[i] * LANES]
    for i in range(words[size]):
        lane[(words[size + 1] + i) * LANES] = lane[words[size + 2 + i] * LANES]


def _weighted_sum(links: Pointer, count: int, lane: Pointer) -> int:
    total = 0
    for k in range(count):
        total += round_shift(links[2 * k + 1] * lane[links[2 * k] * LANES], WEIGHT_BITS)
    return total


def _learn(
    rates: Pointer, gate: int, post: int, links: Pointer, count: int, lane: Pointer, learned: Pointer
) -> None:
    a, b, c = (
        round_shift(rates[0] * gate, 12),
        round_shift(rates[1] * gate, 12),
        round_shift(rates[2] * gate, 12),
    )
    d, e = round_shift(rates[3] * gate, 12), round_shift(rates[4] * gate, 12)
    for k in range(count):
        pre, inborn = clamp(lane[links[2 * k] * LANES], -ONE, ONE), links[2 * k + 1]
        weight = inborn + round_shift(learned[k * LANES], WEIGHT_BITS)
        decay = round_shift(round_shift(post * post, 12) * weight, WEIGHT_BITS)
        change = a * round_shift(pre * post, 12) + b * pre + c * post + d * ONE - e * decay
        lowest, highest = (-PLASTIC_LIMIT - inborn) << WEIGHT_BITS, (PLASTIC_LIMIT - inborn) << WEIGHT_BITS
        learned[k * LANES] = clamp(learned[k * LANES] + round_shift(change, 4), lowest, highest)
