"""What a scenario can do to a bench, and expect of it. `at` is a module's place in the chain."""

import struct
from collections import namedtuple

from evoflash.firmware import protocol

from support.boards.bench import HOST

NONCE = 0x4242
Step = namedtuple("Step", "action arguments options")


def step(action):
    return lambda *arguments, **options: Step(action, arguments, options)


def play(bench, steps):
    for number, (action, arguments, options) in enumerate(steps):
        try:
            action(bench, *arguments, **options)
        except AssertionError as error:
            error.add_note(f"in step {number}: {action.__name__}{arguments!r:.100} {options or ''}")
            raise


def expect(found, wanted):
    """pytest explains no assertion in this file."""
    assert found == wanted, f"found {found}, and not {wanted}"


# Time, pins and cables


@step
def wait(bench, milliseconds):
    bench.run(milliseconds)


@step
def switch(bench, is_open, at=0):
    bench.modules[at].set_switch(is_open)


@step
def readings(bench, a, b, at=0):
    """A reading of -1 is a conversion that fails."""
    bench.modules[at].readings = [a, b]


@step
def cut(bench, *links):
    """Every other link is whole again."""
    bench.cuts = set(links)


@step
def reset(bench, cause=protocol.RESET_POWER, at=0, switch_is_open=False):
    bench.modules[at].reset(cause, switch_is_open)


# Frames


@step
def connect(bench, at=0, nonce=7):
    """The first request to a module does this by itself."""
    bench.connect(at, nonce)


@step
def ask(bench, kind, payload=b"", at=0, refused=None):
    answer = bench.session(at).ask(kind, payload)
    expect(answer if isinstance(answer, int) else None, refused)


def arm(at=0, heartbeat_ms=60_000, refused=None):
    return ask(protocol.ARM, struct.pack("<H", heartbeat_ms), at, refused)


def record(at=0, every=1):
    return ask(protocol.TELEMETRY, struct.pack("<H", every), at)


@step
def frame(bench, kind, counter, payload=b"", nonce=NONCE, reply=b"", refusal=None):
    """Sent once, outside any session of the bench. `reply` is the start of the answer's payload."""
    heard = bench.exchange(0, protocol.encode(kind, nonce, counter, payload))
    for _ in range(200):
        heard += b"" if heard.endswith(b"\0") else bench.exchange(0, b"")
    *header, answer = protocol.decode(heard[:-1])
    expect(header, [protocol.REFUSAL if refusal else kind | protocol.REPLY, nonce, counter])
    expect(answer if refusal else answer[: len(reply)], bytes(refusal or reply))


@step
def send(bench, data, link=HOST, at=0):
    bench.modules[at].give(link, data)


# What must be so


@step
def states(bench, *wanted):
    expect(tuple(module.board.state for module in bench.modules), wanted)


@step
def reasons(bench, *wanted):
    expect(tuple(module.board.stop_reason for module in bench.modules), wanted)


@step
def duty(bench, wanted, at=0):
    expect(bench.modules[at].board.pin("PWM"), wanted)


@step
def status(bench, at=0, **wanted):
    found = bench.session(at).status()
    expect({name: getattr(found, name) for name in wanted}, wanted)


@step
def samples(bench, count, at=0, **last):
    """How many have come since the last look, and the `inputs` or `outputs` of the last of them."""
    session = bench.session(at)
    session.listen()
    expect(len(session.samples), count)
    expect({name: getattr(session.samples[-1], name) for name in last}, last)
    session.samples.clear()


@step
def first_sample(bench, state, **wanted):
    bench.session().listen()
    sample = next(sample for sample in bench.session().samples if sample.status.state == state)
    expect({name: getattr(sample, name) for name in wanted}, wanted)


@step
def silence(bench, at=0):
    expect(bench.modules[at].heard, b"")


@step
def never_ran(bench):
    assert all(state != protocol.STATE_RUNNING for module in bench.modules for state, _ in module.history)


@step
def autostarted_if_trusted(bench, cause):
    """Which causes a runtime can trust is its platform's matter."""
    is_trusted = cause in bench.runtime.autostarts_after
    expect(bench.modules[0].board.state, protocol.STATE_RUNNING if is_trusted else protocol.STATE_DISARMED)
