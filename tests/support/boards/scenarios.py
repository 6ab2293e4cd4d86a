"""What a device runtime must do: frames and pin levels in, states and pins out. Every runtime plays every row."""

import random
import struct
from itertools import pairwise

from evoflash.firmware import protocol
from evoflash.firmware.protocol import (
    ARM,
    BEGIN_TEST,
    DISARM,
    HELLO,
    STATE_DISARMED as DISARMED,
    STATE_RUNNING as RUNNING,
    STATE_STOPPED as STOPPED,
    STATE_TEST as TEST,
    STATE_WAITING as WAITING,
    STATUS,
    STEP,
    STOP_HEARTBEAT as HEARTBEAT,
    STOP_LINK_SILENT as LINK_SILENT,
    STOP_NEIGHBOUR as NEIGHBOUR,
    STOP_SENSOR as SENSOR,
    STOP_WRONG_NEIGHBOUR as WRONG_NEIGHBOUR,
    TELEMETRY,
)

from support.boards import scenario_robots as robots
from support.boards.bench import LEFT, RIGHT
from support.boards.scenario_robots import ALONE, CHAIN, PAIR, SAFE_DUTY, UNWIRED, WIDE_CHANNELS
from support.boards.scenario_steps import (
    NONCE,
    arm,
    ask,
    autostarted_if_trusted,
    connect,
    cut,
    duty,
    first_sample,
    frame,
    never_ran,
    readings,
    reasons,
    record,
    reset,
    samples,
    send,
    silence,
    states,
    status,
    switch,
    wait,
)

OPEN, CLOSED = True, False
CAUSES = range(protocol.RESET_OTHER + 1)
NOT_DISARMED = protocol.REFUSED_NOT_DISARMED
LONG_HEARTBEAT = struct.pack("<H", 60_000)


def started(last_heartbeat_ms=60_000):
    arming = [arm(0), arm(1), arm(2, last_heartbeat_ms)]
    return [*map(connect, range(3)), *map(record, range(3)), *arming, wait(100), states(*[RUNNING] * 3)]


def held(is_open, milliseconds, state=DISARMED):
    return [switch(is_open), wait(milliseconds), states(state)]


def row(value):
    return struct.pack("<h", value) * WIDE_CHANNELS


def delayed(counter, value, earlier):
    """The unwired controller gives the inputs of the step before."""
    return frame(STEP, counter, row(value), reply=row(earlier))


def from_neighbour(link, kind, payload=b""):
    """What module 0 or 2 sends to module 1."""
    return send(b"\0" + protocol.encode(kind, 256 + (0 if link == LEFT else 2), 0, payload), link)


def ready_from(link):
    digest = bytes.fromhex(robots.TALKING.hash)
    return from_neighbour(link, protocol.LINK_READY, digest[: protocol.READY_HASH_BYTES])


TESTING = [frame(HELLO, 0xFFFE), frame(BEGIN_TEST, 0xFFFF)]  # the counter wraps next
CHATTER = [*held(CLOSED, 3), *held(OPEN, 2)] * 40
ARMING = [*held(OPEN, 300), *held(CLOSED, 90), *held(CLOSED, 30, RUNNING)]
DAMAGED = protocol.encode(STEP, NONCE, 0, b"\x07" * 2 * WIDE_CHANNELS).replace(b"\x07", b"\x06", 1)
ZEROS_AROUND_RUNS = [
    b"\x07" * position + b"\0" + b"\x07" * (2 * WIDE_CHANNELS - 1 - position)
    for position in (*range(244, 258), *range(498, 514), 599, 0)
]

SWITCH_STORIES = {
    "closed at power-on": held(CLOSED, 600),
    "bouncing at power-on": [*held(OPEN, 20), *CHATTER, *held(CLOSED, 300)],
    "a closed contact lifts": [*held(CLOSED, 300), *held(OPEN, 4), *held(CLOSED, 300)],
    "a closed contact lifts for long": [*held(CLOSED, 300), *held(OPEN, 200), *held(CLOSED, 300)],
    "an open contact is knocked": [*held(OPEN, 300), *held(CLOSED, 60), *CHATTER, *held(OPEN, 300)],
    "closing with a bounce": [*held(OPEN, 300), *CHATTER, *held(CLOSED, 120, RUNNING)],
    "a bump while running": [*ARMING, *held(OPEN, 1), *held(CLOSED, 600)],
    "off and on again": ARMING * 2,
    "opening it stops what the host armed": [arm(), states(RUNNING), *held(OPEN, 1)],
    "a host arms only once it has stayed closed": [
        *(reset(switch_is_open=True), frame(HELLO, 0)),
        *(frame(ARM, 1, LONG_HEARTBEAT, refusal=b"\x09SWITCH"), switch(CLOSED)),
        *(arm(refused=protocol.REFUSED_SWITCH_OPEN), wait(200), never_ran(), arm(), states(RUNNING)),
    ],
}

# fmt: off
SCENARIOS = {
    # Arming
    "it boots safe and drives only while armed, within its limits": (PAIR, [
        duty(SAFE_DUTY), readings(4095, 0), wait(50), duty(SAFE_DUTY),
        arm(0), arm(1), wait(30), duty(4095),
        readings(2500, 0), wait(25), duty(2500),
        readings(0, 0), wait(25), duty(512),
        ask(DISARM), duty(SAFE_DUTY),
    ]),
    "ARM is answered before the first step": (ALONE[0.02], [
        frame(HELLO, 0), frame(ARM, 1, LONG_HEARTBEAT, reply=bytes([WAITING])), states(RUNNING),
    ]),
    "disarming needs no session and stops the chain": (CHAIN, [
        *started(), send(protocol.encode(DISARM, 999, 999)), wait(6), states(DISARMED, STOPPED, STOPPED),
        status(state=DISARMED),
    ]),
    "after a reset in any state it is disarmed": (ALONE[0.02], [
        step
        for entry, state in [
            (ask(STATUS), DISARMED), (ask(BEGIN_TEST), TEST), (arm(), RUNNING), (arm(heartbeat_ms=1), STOPPED),
        ]
        for step in (connect(), entry, wait(30), states(state), reset(), duty(SAFE_DUTY), wait(50), states(DISARMED))
    ]),
    **{
        f"arm switch, period {period}: {story}": (robot, steps)
        for period, robot in ALONE.items() for story, steps in SWITCH_STORIES.items()
    },
    "autostart is refused after a watchdog or a brown-out": (robots.AUTOSTARTING_SOON, [
        step for cause in CAUSES for step in (reset(cause), wait(1100), autostarted_if_trusted(cause))
    ]),
    "autostart waits five seconds, and a handshake cancels it": (robots.AUTOSTARTING, [
        wait(4990), connect(), wait(6000), reset(), wait(4990), never_ran(), wait(15), states(RUNNING),
    ]),

    # Heartbeat
    "a lost heartbeat latches a stop, on time at any period": (ALONE[1.0], [
        frame(HELLO, 0), send(protocol.encode(ARM, NONCE, 1, struct.pack("<H", 301))),
        wait(301), states(RUNNING), wait(1), states(STOPPED), reasons(HEARTBEAT), arm(refused=NOT_DISARMED),
    ]),
    "only the arming host keeps the heartbeat": (CHAIN, [
        *started(last_heartbeat_ms=200), *[ask(STATUS, at=2), wait(150)] * 5, states(RUNNING, RUNNING, RUNNING),
        connect(2, nonce=9), *[ask(STATUS, at=2), wait(5)] * 6, reasons(NEIGHBOUR, NEIGHBOUR, HEARTBEAT),
    ]),

    # Test mode
    "test mode never falls into driving": (CHAIN, [
        *started(), ask(BEGIN_TEST), ask(STEP, struct.pack("<4h", 900, -900, 0, 0)), ask(DISARM),
        arm(refused=NOT_DISARMED), switch(OPEN), wait(500), switch(CLOSED), wait(500), states(TEST, STOPPED, STOPPED),
    ]),
    "a test step gives the host what it withholds from the pins": (PAIR, [
        *TESTING, frame(STEP, 0, struct.pack("<6h", 900, 5, 0, 0, 0, 1), reply=struct.pack("<3h", 900, 5, 5)),
        duty(SAFE_DUTY),
    ]),
    "it steps only after a handshake and BEGIN_TEST, and stays in test mode": (UNWIRED, [
        frame(BEGIN_TEST, 1, nonce=0, refusal=[protocol.REFUSED_NO_SESSION]),
        *(
            step for state in (DISARMED, TEST) for step in (
                frame(HELLO, 0, reply=bytes([protocol.VERSION, state])),
                frame(STEP, 1, row(0), refusal=[protocol.REFUSED_NOT_TESTING]),
                frame(BEGIN_TEST, 1), delayed(2, 5, 0),
            )
        ),
    ]),

    # Retries and refusals
    "a repeated request gets the stored reply and does not step": (UNWIRED, [
        *TESTING, delayed(0, 11, 0), delayed(0, 11, 0), delayed(0, 99, 0), delayed(1, 22, 11),
    ]),
    "four replies are stored": (UNWIRED, [
        *TESTING, *(delayed(counter, counter + 1, counter) for counter in range(5)), delayed(1, 99, 1),
        frame(STEP, 0, row(99), refusal=[protocol.REFUSED_OUT_OF_ORDER]),
    ]),
    "refusals change nothing": (UNWIRED, [
        *TESTING, delayed(0, 11, 0),
        frame(STEP, 2, row(0), refusal=[protocol.REFUSED_OUT_OF_ORDER]),
        frame(STEP, 1, row(0), nonce=1, refusal=[protocol.REFUSED_NO_SESSION]),
        frame(STEP, 1, row(0)[2:], refusal=[protocol.REFUSED_WRONG_LENGTH]),
        *(frame(kind, 1, refusal=[protocol.REFUSED_UNKNOWN_KIND]) for kind in (0, TELEMETRY + 1, 0x55)),
        frame(ARM, 1, LONG_HEARTBEAT, refusal=[protocol.REFUSED_NOT_WIRED]),
        delayed(0, 11, 0), delayed(1, 22, 11),
    ]),
    "ARM needs a heartbeat limit, and every request its length": (ALONE[0.02], [
        arm(heartbeat_ms=0, refused=protocol.REFUSED_NO_HEARTBEAT),
        *(ask(kind, b"\1", refused=protocol.REFUSED_WRONG_LENGTH) for kind in (BEGIN_TEST, ARM, STATUS, TELEMETRY)),
        states(DISARMED),
    ]),
    "noise, damaged or oversized frames and echoed replies get no answer": (UNWIRED, [
        *TESTING, send(DAMAGED), send(protocol.encode(STEP, NONCE, 0, b"\x07" * (2 * WIDE_CHANNELS + 1))),
        send(protocol.encode(STEP | protocol.REPLY, NONCE, 0)), send(random.Random(0).randbytes(5000) + b"\0"),
        wait(200), silence(), delayed(0, 11, 0),
    ]),
    "zeros pass anywhere around the end of a COBS run": (UNWIRED, [
        *TESTING,
        *(
            frame(STEP, counter, payload, reply=earlier)
            for counter, (earlier, payload) in enumerate(pairwise([row(0), *ZEROS_AROUND_RUNS]))
        ),
    ]),

    # Neighbours
    "nothing moves until the whole chain is armed": (CHAIN, [
        connect(2), arm(0), arm(1), wait(500), states(WAITING, WAITING, DISARMED),
        arm(2), wait(20), states(RUNNING, RUNNING, RUNNING),
    ]),
    "a cut link stops the chain until it is disarmed": (CHAIN, [
        *started(), cut(0), wait(160), states(STOPPED, STOPPED, STOPPED), status(stop_reason=LINK_SILENT),
        cut(), wait(200), arm(refused=NOT_DISARMED), states(STOPPED, STOPPED, STOPPED),
        *(ask(DISARM, at=at) for at in range(3)), *started(),
    ]),
    "the misses on both sides are counted": (CHAIN, [
        *started(), cut(0, 1), wait(200), status(1, stop_reason=LINK_SILENT, misses=6),
    ]),
    "a reset module comes back disarmed, and the others stop": (CHAIN, [
        *started(), reset(at=1), wait(200), states(STOPPED, DISARMED, STOPPED),
    ]),
    "a silent neighbour stops a module at the third miss, and that stops the next": (CHAIN, [
        *started(), reset(at=2), wait(200), reasons(NEIGHBOUR, LINK_SILENT, 0), status(1, misses=3),
    ]),
    **{
        f"a module reset by cause {cause} while waiting is disarmed, and its chain does not start": (CHAIN, [
            arm(0), arm(1), wait(100), states(WAITING, WAITING, DISARMED),
            reset(cause, at=1), arm(2), wait(500), states(WAITING, DISARMED, WAITING), never_ran(),
        ])
        for cause in CAUSES
    },
    **{
        f"a side that was ready {milliseconds} ms ago leaves it {name}": (robots.CHAIN_MIDDLE, [
            arm(), ready_from(LEFT), wait(milliseconds), ready_from(RIGHT), wait(1), states(state),
        ])
        for milliseconds, state, name in [(119, RUNNING, "running"), (120, WAITING, "waiting")]
    },
    "a disarmed module ignores its neighbours": (robots.CHAIN_MIDDLE, [
        ready_from(LEFT), from_neighbour(LEFT, protocol.LINK_STOP), wait(5),
        arm(), ready_from(RIGHT), wait(5), states(WAITING), ready_from(LEFT), wait(1), states(RUNNING),
    ]),
    "modules in the wrong order do not start": (robots.SHUFFLED_CHAIN, [
        arm(0), arm(1), arm(2), wait(100), reasons(WRONG_NEIGHBOUR, WRONG_NEIGHBOUR, 0), never_ran(),
        status(0, steps=0), status(1, steps=0),
    ]),

    # Sensors and hooks
    "a failed sensor stops the chain": (CHAIN, [
        *started(), readings(0, -1, at=1), wait(45), reasons(NEIGHBOUR, SENSOR, NEIGHBOUR),
    ]),
    "a hook's sensor starts at 0 and keeps its value, and its failure stops the module": (robots.HOOKED, [
        arm(), duty(2048), wait(60), duty(3072), wait(500), status(state=STOPPED, stop_reason=SENSOR, steps=20),
    ]),
    "a step longer than the period is an overrun": (robots.HOOKED, [
        arm(), wait(300), status(overruns=1, misses=0, worst_us=25000),
    ]),

    # Telemetry
    "an idle sample has the sensors, no messages, the link flags and the safe values": (PAIR, [
        readings(2148, 2248), readings(0, 2348, at=1), record(every=5),
        wait(50), samples(1, inputs=[100, 200, 0, 0, 0, 1], outputs=[-1025, 0, 0]),
        arm(0), arm(1), wait(50), samples(1, inputs=[100, 200, 0, 300, 0, 1], outputs=[100, 200, 200]),
        ask(DISARM), wait(100), samples(1, inputs=[100, 200, 0, 0, 0, 1], outputs=[-1025, 0, 0]),
    ]),
    "the sample of the tick that stops has no messages": (PAIR, [
        readings(2148, 2248), readings(0, 2348, at=1), arm(0), arm(1), wait(100), cut(0), record(),
        wait(200), first_sample(STOPPED, inputs=[100, 200, 0, 0, 0, 1], outputs=[-1025, 0, 0]),
    ]),
    **{
        f"telemetry ends with {name}": (ALONE[0.02], [
            record(), wait(100), samples(5), ending, wait(100), samples(0),
        ])
        for name, ending in [("a rate of 0", record(every=0)), ("HELLO", connect()), ("test mode", ask(BEGIN_TEST))]
    },
    "an image without wiring sends no samples": (UNWIRED, [record(), wait(2100), samples(0)]),
}
# fmt: on
