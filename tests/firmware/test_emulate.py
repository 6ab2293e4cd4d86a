import socket
import struct
import subprocess
import sys

import pytest
from unicorn import UC_HOOK_CODE

from evoflash.circuit.probe_inputs import boundary_vectors, random_vectors
from evoflash.common.errors import DeviceError
from evoflash.firmware import protocol
from evoflash.firmware.emulate import emulate_image
from evoflash.firmware.emulators.base import Emulator
from evoflash.firmware.emulators.cortex_m0 import CortexM0, Memory
from evoflash.firmware.emulators.nrf51 import Nrf51
from evoflash.firmware.instructions import worst_step_instructions
from evoflash.firmware.lookup import classes_in

from support.boards.altered_images import patched, step_offset

MICROBIT = Memory(0, 256 * 1024, 0x20000000, 16 * 1024)
WFI = 0xBF30


def run_halfwords(*code):
    CortexM0(struct.pack(f"<II{len(code) + 1}H", 0x20004000, 9, *code, WFI), MICROBIT).run()


def client_of(port):
    return socket.create_connection(("127.0.0.1", int(port.rsplit(":", 1)[1])), timeout=20)


def ask(client, kind, counter):
    client.sendall(protocol.encode(kind, 1, counter))
    return protocol.decode(client.recv(200)[:-1])[0]


def test_the_core_runs_m0_instructions():
    run_halfwords(0x2104, 0x4348, 0x6808)  # movs r1, #4; muls r0, r1; ldr r0, [r1]


@pytest.mark.parametrize(
    "code",
    [(0xFBB0, 0xF0F1), (0xFB11, 0x0002), (0xF240, 0x0001), (0x2101, 0x6808), (0x2104, 0x6008)],
    ids=["udiv", "smlabb", "movw", "unaligned load", "store to flash"],
)
def test_the_core_rejects_what_an_m0_cannot_do(code):
    with pytest.raises(DeviceError, match="crashed"):
        run_halfwords(*code)


def test_clients_take_turns_on_one_powered_board(image):
    with emulate_image(image) as board:
        assert board.port.startswith("socket://127.0.0.1:")
        with client_of(board.port) as client:
            assert ask(client, protocol.HELLO, 0) == protocol.HELLO | protocol.REPLY
        with client_of(board.port) as client:
            assert ask(client, protocol.BEGIN_TEST, 1) == protocol.BEGIN_TEST | protocol.REPLY


def test_a_crash_is_reported(image, tmp_path):
    no_reset_handler = patched(image, tmp_path, 4, struct.pack("<I", 0x10000001))
    with pytest.raises(DeviceError, match="image crashed near"), emulate_image(no_reset_handler) as board:
        board.wait(20)


def test_a_spinning_emulator_dies_with_its_killed_parent(image, tmp_path):
    spinning = patched(image, tmp_path, step_offset(image), struct.pack("<H", 0xE7FE))  # b .
    script = (
        "from pathlib import PosixPath\n"
        "from evoflash.firmware.builders.native import NativeImage\n"
        "from evoflash.firmware.emulate import emulate_image\n"
        f"with emulate_image({spinning!r}) as board:\n"
        "    print(board.port, flush=True)\n"
        "    board.wait(60)\n"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as parent:
        client = client_of(parent.stdout.readline())
        ask(client, protocol.HELLO, 0)
        ask(client, protocol.BEGIN_TEST, 1)
        client.sendall(protocol.encode(protocol.STEP, 1, 2, bytes(24)))
        client.settimeout(0.2)
        with pytest.raises(TimeoutError):
            client.recv(1)
        parent.kill()
    with client:
        client.settimeout(20)
        assert client.recv(1) == b""


def test_no_emulator_imports_anything_heavy():
    script = (
        "import sys, evoflash.firmware.emulators.process\n"
        f"for name in {list(classes_in(Emulator, 'emulators'))}:\n"
        "    __import__(f'evoflash.firmware.emulators.{name}')\n"
        "print({'numba', 'numpy', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_instruction_count_equals_a_trace_of_the_running_firmware(controller, image):
    entry = step_offset(image)
    chip = Nrf51(image.bin.read_bytes(), MICROBIT)
    trace = []
    chip.core.uc.hook_add(UC_HOOK_CODE, lambda uc, address, size, data: trace.append(address))
    chip.core.uc.ctl_flush_tb()
    chip.exchange(protocol.encode(protocol.HELLO, 1, 0) + protocol.encode(protocol.BEGIN_TEST, 1, 1))
    counts = []
    rows = [*boundary_vectors(controller.interface), *random_vectors(controller.interface)]
    for counter, row in enumerate(rows, 2):
        trace.clear()
        chip.exchange(protocol.encode(protocol.STEP, 1, counter, row.tobytes()))
        start = trace.index(entry)
        counts.append(trace.index(trace[start - 1] + 4, start) - start)
    assert worst_step_instructions(controller, image) == max(counts)
