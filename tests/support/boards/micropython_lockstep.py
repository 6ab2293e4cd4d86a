"""The MicroPython runtime on the bench: the real interpreter, which runs one pass of its loop for each poll."""

import struct
import subprocess
from pathlib import Path

from evoflash.firmware import protocol
from evoflash.firmware.build import build_module

from support.boards.lockstep_board import ANSWER, OUTPUT_PINS, POLL
from support.tools import require

BOARD_SIDE = Path(__file__).with_name("lockstep_board.py")


class MicropythonRuntime:
    board, hook_suffix = "micropython", ".py"
    autostarts_after = (protocol.RESET_POWER,)

    @staticmethod
    def build(controller, module, folder):
        require("micropython")
        return build_module(controller, module, folder).files[0].parent

    def __init__(self, image, cause, now):
        command = ["micropython", BOARD_SIDE, str(cause), str(now)]
        self._process = subprocess.Popen(command, cwd=image, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._given, self._sent = [b""] * 3, [b""] * 3
        self._read_answer()

    def pin(self, name):
        return self._pins[OUTPUT_PINS.index(name)]

    def give(self, link, data):
        self._given[link] += data
        return len(data)

    def take(self, link, most):
        taken, self._sent[link] = self._sent[link][:most], self._sent[link][most:]
        return taken

    def poll(self, now, switch_is_open, readings):
        has_room = len(self._sent[0]) < protocol.RECEIVE_BYTES
        header = struct.pack(POLL, now, has_room, switch_is_open, *readings, *map(len, self._given))
        self._process.stdin.write(header + b"".join(self._given))
        self._process.stdin.flush()
        self._given = [b""] * 3
        return self._read_answer()

    def _read_answer(self):
        answer = self._process.stdout.read(struct.calcsize(ANSWER))
        assert len(answer) == struct.calcsize(ANSWER), "the runtime ended"
        busy_us, idle_us, self.state, self.stop_reason, *rest = struct.unpack(ANSWER, answer)
        self._pins = rest[:3]
        for link, length in enumerate(rest[3:]):
            self._sent[link] += self._process.stdout.read(length)
        return busy_us, idle_us

    def close(self):
        with self._process:
            self._process.kill()
