"""The host's meaning of each operation: runs a packed `Program` on chunks of sixteen lanes.

Row r of a chunk is `chunk[r * LANES : (r + 1) * LANES]`. Only compiled code can run these functions.
"""

from functools import cache

from ...common.jit.compile import Floats, Int32s, Native, compile_native
from ...common.jit.vectors import (
    LANES,
    broadcast,
    element,
    load,
    load_four,
    offset,
    opaque,
    pair_products,
    store,
)
from .. import arithmetic
from ..arithmetic import ONE, Integers, clamp, round_shift
from ..network import PLASTIC_LIMIT, WEIGHT_BITS
from . import program as op
from .overlay import FIXED, MODULATED, UNLINKED

IDENTITY, TANH, SIGMOID, RELU, ABS, LOG2, EXP2, GAUSSIAN, SINE, COSINE = range(len(arithmetic.ACTIVATIONS))


@cache
def compiled_step() -> Native:
    return compile_native(step)


def step(
    code: Int32s,
    shared: Int32s,
    private: Int32s,
    memory: Int32s,
    rows: int,
    lanes: int,
    inputs: Int32s,
    outputs: Int32s,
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
                _graph(code, shared, chunk, target, source)
        code = offset(code, op.WORDS)
    return 1


def _parameter(shared: Int32s, chunk: Int32s, place: int, index: int) -> Integers:
    if place < 0:
        return broadcast(shared[~place + index])
    return load(chunk, (place + index) * LANES)


def _dense(code: Int32s, shared: Int32s, chunk: Int32s, target: Int32s, source: Int32s) -> None:
    weights, bias = code[4], code[5]
    for row in range(code[6] * code[2]):
        store(target, row * LANES, _parameter(shared, chunk, bias, row))
    # Inlined once for shared and once for varying weights, so that the inner loops hold no test.
    if weights < 0:
        _add_products(code, offset(shared, ~weights), 1, chunk, target, source)
    else:
        _add_products(code, offset(chunk, weights * LANES), LANES, chunk, target, source)


def _weight(weights: Int32s, width: int, index: int) -> Integers:
    return broadcast(weights[index]) if width == 1 else load(weights, index * LANES)


def _pair(source: Int32s) -> Integers:
    # An odd last column meets a zero weight, so whatever follows it does no harm.
    return (load(source, 0) & 0xFFFF) | (load(source, LANES) << 16)


def _add_products(
    code: Int32s, weights: Int32s, width: int, chunk: Int32s, target: Int32s, source: Int32s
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


def _activate_rows(function: int, shift: int, size: int, target: Int32s, source: Int32s) -> None:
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


def _rescale(settings: Floats, size: int, target: Int32s, source: Int32s) -> None:
    for i in range(size):
        own = offset(settings, 5 * i)
        rounded = round_shift(load(source, i * LANES) * own[0] + own[1], broadcast(own[2]))
        store(target, i * LANES, clamp(rounded, own[3], own[4]))


def _combine(function: int, size: int, target: Int32s, source: Int32s, other: Int32s) -> None:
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


def _select(place: int, shared: Int32s, chunk: Int32s, size: int, target: Int32s, source: Int32s) -> None:
    for i in range(size):
        if place < 0:
            store(target, i * LANES, load(source, shared[~place + i] * LANES))
        else:
            for lane in range(LANES):
                target[i * LANES + lane] = source[chunk[(place + i) * LANES + lane] * LANES + lane]


def _lookup(
    code: Int32s,
    shared: Int32s,
    private: Int32s,
    chunk: Int32s,
    target: Int32s,
    source: Int32s,
    lanes: int,
) -> None:
    size, origins, inputs, places = code[2], offset(shared, code[4]), code[5], offset(chunk, code[6] * LANES)
    for i in range(inputs):
        store(places, i * LANES, load(chunk, 0) + load(source, i * LANES) * size + origins[i])
    for first in range(0, size, 4):
        columns = offset(private, first)
        for lane in range(lanes):
            total = load_four(columns, places[lane])
            for i in range(1, inputs):
                total = total + load_four(columns, places[i * LANES + lane])
            for k in range(4):
                if first + k < size:
                    target[(first + k) * LANES + lane] = element(total, k)


def _graph(code: Int32s, shared: Int32s, chunk: Int32s, values: Int32s, learned: Int32s) -> None:
    """The slots of an `Overlay`, by the equations of `network.py`. `at` counts its columns."""
    place, rows, at = code[4], offset(shared, code[6]), 0
    for slot in range(code[2]):
        header = offset(shared, code[5] + 4 * slot)
        kind, links, gates = header[0], at + 1, at + 1 + header[2]
        total, at = _parameter(shared, chunk, place, at), gates + header[3]
        if kind == FIXED:
            total = total + _weighted_sum(shared, chunk, place, rows, links, gates)
        else:
            for k in range(links, gates):
                inborn = _parameter(shared, chunk, place, k)
                change = round_shift(load(learned, (k - links) * LANES), WEIGHT_BITS)
                weight = (inborn & _linked(inborn)) + change
                total = total + round_shift(weight * load(chunk, rows[k] * LANES), WEIGHT_BITS)
        post = _activation(header[1], total)
        store(values, slot * LANES, post)
        if kind != FIXED:
            gate = broadcast(ONE)
            if kind == MODULATED:
                gate = arithmetic.tanh(_weighted_sum(shared, chunk, place, rows, gates, at))
            _learn(shared, chunk, place, rows, links, gates, at, gate, clamp(post, -ONE, ONE), learned)
            at, learned = at + 5, offset(learned, (gates - links) * LANES)


def _linked(inborn: Integers) -> Integers:
    """All bits set in the lanes that have the link."""
    return (inborn - UNLINKED) >> 31


def _weighted_sum(shared: Int32s, chunk: Int32s, place: int, rows: Int32s, first: int, end: int) -> Integers:
    total, k = broadcast(0), first + 0
    while k < end:
        product = _parameter(shared, chunk, place, k) * load(chunk, rows[k] * LANES)
        total, k = total + round_shift(product, WEIGHT_BITS), opaque(k + 1)
    return total


def _learn(
    shared: Int32s,
    chunk: Int32s,
    place: int,
    rows: Int32s,
    first: int,
    end: int,
    rates: int,
    gate: Integers,
    post: Integers,
    learned: Int32s,
) -> None:
    a = round_shift(_parameter(shared, chunk, place, rates) * gate, 12)
    b = round_shift(_parameter(shared, chunk, place, rates + 1) * gate, 12)
    c = round_shift(_parameter(shared, chunk, place, rates + 2) * gate, 12)
    d = round_shift(_parameter(shared, chunk, place, rates + 3) * gate, 12)
    e = round_shift(_parameter(shared, chunk, place, rates + 4) * gate, 12)
    for k in range(first, end):
        pre, inborn = clamp(load(chunk, rows[k] * LANES), -ONE, ONE), _parameter(shared, chunk, place, k)
        before = load(learned, (k - first) * LANES)
        weight = inborn + round_shift(before, WEIGHT_BITS)
        decay = round_shift(round_shift(post * post, 12) * weight, WEIGHT_BITS)
        change = a * round_shift(pre * post, 12) + b * pre + c * post + d * ONE - e * decay
        lowest, highest = (-PLASTIC_LIMIT - inborn) << WEIGHT_BITS, (PLASTIC_LIMIT - inborn) << WEIGHT_BITS
        after = clamp(before + round_shift(change, 4), lowest, highest)
        store(learned, (k - first) * LANES, after & _linked(inborn))
