"""The compiled loop that runs a queue of episodes in one block of lanes.

An episode that ends gives its lanes to the next from the queue, which all threads share. Once the queue
is empty, the last live episode moves into the gap, so that the live lanes stay together.
"""

from functools import cache

from ...common.jit.compile import Floats, Int32s, Int64s, Native, compile_native
from ...common.jit.vectors import LANES, atomic_increment, call, offset
from .disturbance import clear_outputs
from .layout import CAPACITY, GOING, OK, RAISED, STRIDE, deliver_messages, score, verdict

# The entries of a job, in order. A function is given by its address, and 0 leaves a disturbance out.
CIRCUIT, START, SENSE, STEP, DISTURB_INPUTS, DISTURB_OUTPUTS = range(6)
MODULES, STEPS, WORLD_ROWS, ARRAYS_START, ARRAY_WORDS, VECTORISED, OUTPUT_ROWS = range(6, 13)
SENSORS, ACTUATORS, MESSAGES, LINK_FLAGS = range(13, 17)
TRIALS, POPULATION, SLOTS, ROWS, KEPT_ROWS, VARYING, PRIVATE, STOP, JOB_SIZE = range(17, 26)
# The counters of a queue, all 0 at first. Each individual has one for the trials that it has begun.
EPISODES_BEGUN, NEXT_INDIVIDUAL, TRIALS_BEGUN = range(3)
_NONE = -1
_FLOAT_LANES = 8


@cache
def compiled_rollout() -> Native:
    return compile_native(rollout)


def rollout(
    job: Int64s,
    slots: Int64s,
    code: Int32s,
    shared: Int32s,
    varying: Int32s,
    private: Int32s,
    memory: Int32s,
    world: Floats,
    inputs: Int32s,
    outputs: Int32s,
    params: Floats,
    disturbances: Floats,
    queue: Int64s,
    keys: Floats,
    scores: Floats,
    lengths: Int64s,
) -> int:
    """Episode e is trial e % trials of individual e // trials. Fills in its score and its length in steps."""
    modules, episode_in, began = job[MODULES], slots, offset(slots, CAPACITY)
    live = 0
    while live < job[SLOTS]:
        episode = _claim(job, queue, _NONE)
        if episode == _NONE:
            break
        if not _begin(job, episode, _NONE, live * modules, varying, memory, world, outputs, params, keys):
            return RAISED
        episode_in[live], began[live] = episode, 0
        live += 1
    for lane in range(live * modules, _padded(job, live * modules)):
        _park(job, world, params, lane)

    clock, deadline = 0, job[STEPS]
    while live > 0:
        lanes, padded = live * modules, _padded(job, live * modules)
        whole = (lanes + LANES - 1) & -LANES  # messages are integers, so their vectors are wider
        outcome = OK
        while outcome == OK and clock < deadline:
            if job[STOP] or call(job[SENSE], (world, params, inputs, padded)) != OK:
                return RAISED
            deliver_messages(
                world, inputs, outputs, whole, job[SENSORS], job[ACTUATORS], job[MESSAGES], job[LINK_FLAGS]
            )
            if job[DISTURB_INPUTS]:
                call(job[DISTURB_INPUTS], (disturbances, inputs, outputs, padded))
            call(job[CIRCUIT], (code, shared, private, memory, job[ROWS], lanes, inputs, outputs, STRIDE))
            if job[DISTURB_OUTPUTS]:
                call(job[DISTURB_OUTPUTS], (disturbances, outputs, padded))
            outcome = call(job[STEP], (world, params, outputs, padded))
            clock += 1
        if outcome == RAISED:
            return RAISED

        deadline = clock + job[STEPS]
        for slot in range(live - 1, -1, -1):
            first = slot * modules
            if verdict(world, first, modules) == GOING and clock - began[slot] < job[STEPS]:
                deadline = min(deadline, began[slot] + job[STEPS])
                continue
            scores[episode_in[slot]] = score(world, first, modules)
            lengths[episode_in[slot]] = clock - began[slot]
            resident = episode_in[slot] // job[TRIALS]
            episode = _claim(job, queue, resident)
            if episode != _NONE:
                if not _begin(job, episode, resident, first, varying, memory, world, outputs, params, keys):
                    return RAISED
                episode_in[slot], began[slot] = episode, clock
            else:
                live -= 1
                episode_in[slot], began[slot] = episode_in[live], began[live]
                for module in range(modules):
                    if slot != live:
                        _move(job, live * modules + module, first + module, memory, world, outputs)
                    _park(job, world, params, live * modules + module)
    return OK


def _claim(job: Int64s, queue: Int64s, resident: int) -> int:
    """An episode that nobody has begun, if possible of the individual whose weights the lanes hold."""
    trials, individual = job[TRIALS], resident
    if atomic_increment(queue, EPISODES_BEGUN) >= job[POPULATION] * trials:
        return _NONE
    while True:
        if individual != _NONE:
            trial = atomic_increment(queue, TRIALS_BEGUN + individual)
            if trial < trials:
                return int(individual * trials + trial)
        individual = atomic_increment(queue, NEXT_INDIVIDUAL) % job[POPULATION]


def _padded(job: Int64s, lanes: int) -> int:
    """Whole vectors are quicker than a remainder."""
    return (lanes + _FLOAT_LANES - 1) & -_FLOAT_LANES if job[VECTORISED] and lanes > 1 else lanes


def _column(job: Int64s, memory: Int32s, lane: int) -> Int32s:
    return offset(memory, (lane & -LANES) * job[ROWS] + (lane & (LANES - 1)))


def _begin(
    job: Int64s,
    episode: int,
    resident: int,
    first: int,
    varying: Int32s,
    memory: Int32s,
    world: Floats,
    outputs: Int32s,
    params: Floats,
    keys: Floats,
) -> bool:
    individual, words = episode // job[TRIALS], job[VARYING]
    for lane in range(first, first + job[MODULES]):
        column = _column(job, memory, lane)
        column[0] = individual * job[PRIVATE]
        for word in range(words if individual != resident else 0):
            column[(1 + word) * LANES] = varying[individual * words + word]
        for row in range(1 + words, job[KEPT_ROWS]):
            column[row * LANES] = 0
    trial, channels = offset(keys, 2 * (episode % job[TRIALS])), job[ACTUATORS] + 2 * job[MESSAGES]
    clear_outputs(outputs, channels, job[OUTPUT_ROWS], first, job[MODULES], trial[1])
    return bool(call(job[START], (world, params, first, job[MODULES], trial[0], trial[1], 1)) == OK)


def _park(job: Int64s, world: Floats, params: Floats, lane: int) -> None:
    """An idle lane may still go through the vector loops, so it is frozen in a valid state."""
    call(job[START], (world, params, lane, 1, 0.0, 0.0, 0))


def _move(job: Int64s, source: int, target: int, memory: Int32s, world: Floats, outputs: Int32s) -> None:
    old, new = _column(job, memory, source), _column(job, memory, target)
    for row in range(job[KEPT_ROWS]):
        new[row * LANES] = old[row * LANES]
    for row in range(job[WORLD_ROWS]):
        world[row * STRIDE + target] = world[row * STRIDE + source]
    arrays, words = offset(world, job[ARRAYS_START]), job[ARRAY_WORDS]
    for word in range(words):
        arrays[target * words + word] = arrays[source * words + word]
    for row in range(job[OUTPUT_ROWS]):
        outputs[row * STRIDE + target] = outputs[row * STRIDE + source]
