"""The C runtime compiled for this computer, with a test as its clock, wires and lines."""

import ctypes
import shutil
import struct
import subprocess
from collections import namedtuple
from itertools import count, pairwise
from pathlib import Path

import numpy as np

from evoflash.circuit.interpreter.machine import Machine
from evoflash.firmware import protocol
from evoflash.firmware.builders.native import gather
from evoflash.firmware.hardware.board_file import load_board

from support.tools import require

BOARDS = Path(__file__).parent
HOST_BOARD = BOARDS / "host"
HOST, LEFT, RIGHT = range(3)
PWM, SERVO, DIRECTION = 20, 21, 22
SLICE_US = 1000
BYTES_A_SLICE = 11  # 115,200 baud

Status = namedtuple("Status", "state stop_reason reset_cause steps overruns misses worst_us")
Sample = namedtuple("Sample", "status inputs outputs")


def compile_bench(controller, module, folder, *flags):
    require("gcc")
    folder.mkdir(parents=True)
    files, _ = gather(controller, load_board(HOST_BOARD), module, [], "size")
    del files["serve.c"]
    for name, text in files.items():
        (folder / name).write_text(text)
    units = [name for name in files if name.endswith(".c")]
    flags = flags or ("-shared", "-fPIC")
    subprocess.run(["gcc", "-Wall", "-Werror", "-I.", *flags, *units, "-o", "bench"], cwd=folder, check=True)
    return folder / "bench"


class Session:
    """A host's side of the protocol. `exchange` sends bytes, lets some time pass and gives what came."""

    def __init__(self, exchange, controller, nonce=7):
        self.samples = []
        self._exchange, self._nonce, self._counter, self._unread = exchange, nonce, 0, b""
        self._inputs = len(controller.interface.inputs)
        self.ask(protocol.HELLO)

    def listen(self, sent=b""):
        *frames, self._unread = (self._unread + self._exchange(sent)).split(b"\0")
        frames = list(filter(None, map(protocol.decode, frames)))
        for kind, _, _, payload in frames:
            if kind == protocol.SAMPLE:
                values = np.frombuffer(payload[protocol.STATUS_BYTES :], "<i2").tolist()
                self.samples.append(
                    Sample(status_of(payload), values[: self._inputs], values[self._inputs :])
                )
        return frames

    def ask(self, kind, payload=b""):
        """The reply's payload, or the reason of a refusal."""
        request = b"\0" + protocol.encode(kind, self._nonce, self._counter + 1, payload)
        for attempt in range(1000):
            for reply, nonce, counter, answer in self.listen(b"" if attempt % 50 else request):
                if reply != protocol.SAMPLE and (nonce, counter) == (self._nonce, self._counter + 1):
                    self._counter += reply != protocol.REFUSAL
                    return answer[0] if reply == protocol.REFUSAL else answer
        raise AssertionError("no answer")

    def status(self):
        return status_of(self.ask(protocol.STATUS))

    def arm(self, heartbeat_ms=60_000):
        return self.ask(protocol.ARM, struct.pack("<H", heartbeat_ms))

    def record(self, every=1):
        self.ask(protocol.TELEMETRY, struct.pack("<H", every))

    @property
    def steps(self):
        return [sample for sample in self.samples if sample.status.state == protocol.STATE_RUNNING]


def status_of(payload):
    return Status(*struct.unpack_from(protocol.STATUS_FORMAT, payload))


def simulated_chain(controller, sensors):
    """The simulator's (step, module, channel) outputs for (step, module, sensor) values."""
    interface, modules = controller.interface, len(sensors[0])
    width, machine = interface.message_width, Machine(controller.circuit, owners=[0] * modules)
    first, flags = len(interface.actuators), [[m > 0, m < modules - 1] for m in range(modules)]
    outputs = [np.zeros((modules, len(interface.outputs)), int)]
    for row in sensors:
        from_left, from_right = np.zeros((2, modules, width), int)
        from_left[1:] = outputs[-1][:-1, first + width :]
        from_right[:-1] = outputs[-1][1:, first : first + width]
        parts = [row, from_left, from_right, *([flags] if interface.has_link_flags else [])]
        outputs.append(np.array(machine.step(np.hstack(parts))))
    return np.array(outputs[1:])


class BenchModule:
    _boots = count()

    def __init__(self, library, rate=1.0):
        self.rate, self.heard, self.history = rate, b"", []
        self._library, self._now = library, 2**32 - 300_000  # the clock wraps early on
        self.reset(protocol.RESET_POWER)

    def reset(self, cause, switch_open=False):
        fresh = shutil.copy(self._library, self._library.with_name(f"boot{next(self._boots)}.so"))
        self.c = ctypes.CDLL(fresh)
        self.pins = (ctypes.c_uint16 * 256).in_dll(self.c, "bench_pins")
        self.readings = (ctypes.c_int16 * 256).in_dll(self.c, "bench_readings")
        self.switch_is_open = ctypes.c_uint8.in_dll(self.c, "bench_switch_is_open")
        self._clock = ctypes.c_uint32.in_dll(self.c, "bench_now")
        self._status = (ctypes.c_uint8 * 2).in_dll(self.c, "ef_status")
        ctypes.c_uint8.in_dll(self.c, "bench_reset_cause").value = cause
        self.switch_is_open.value, self._clock.value = switch_open, int(self._now)
        self.c.ef_start()

    state = property(lambda self: self._status[0])
    stop_reason = property(lambda self: self._status[1])

    def give(self, link, data):
        assert self.c.bench_give(link, data, len(data)) == len(data)

    def take(self, link):
        taken = ctypes.create_string_buffer(BYTES_A_SLICE)
        return ctypes.string_at(taken, self.c.bench_take(link, taken, BYTES_A_SLICE))

    def run_slice(self):
        self._now += SLICE_US * self.rate
        self._clock.value = int(self._now)
        self.c.ef_poll()
        self.heard += self.take(HOST)
        self.history.append((self.state, self.pins[PWM]))


class Bench:
    """A chain in simulated time. `line(index, data)` is what gets through between modules index and index + 1."""

    def __init__(self, controller, libraries, rates=None):
        self.modules = [
            BenchModule(*pair) for pair in zip(libraries, rates or [1] * len(libraries), strict=True)
        ]
        self.line = lambda index, data: data
        self._controller, self._random = controller, np.random.default_rng(0)
        self.noisy = True

    def run(self, milliseconds):
        for _ in range(milliseconds):
            for module in self.modules:
                if self.noisy:
                    module.readings[:10] = self._random.integers(protocol.FULL_SCALE, size=10).tolist()
                module.run_slice()
            for index, (left, right) in enumerate(pairwise(self.modules)):
                right.give(LEFT, self.line(index, left.take(RIGHT)))
                left.give(RIGHT, self.line(index, right.take(LEFT)))

    def connect(self, index=0, nonce=7):
        module = self.modules[index]

        def exchange(sent):
            module.give(HOST, sent)
            self.run(1)
            heard, module.heard = module.heard, b""
            return heard

        return Session(exchange, self._controller, nonce)
