import socket
import threading
from contextlib import contextmanager, suppress
from itertools import count

import pytest
from altered_images import delay_controller

from evoflash.errors import DeviceError
from evoflash.firmware import protocol
from evoflash.firmware.build import build
from evoflash.firmware.cortex_m0 import Memory
from evoflash.firmware.nrf51 import Nrf51
from evoflash.hil import link
from evoflash.hil.harness import hil

CONTROLLER = delay_controller(3)


@pytest.fixture(scope="module")
def delay_image(tmp_path_factory):
    return build(CONTROLLER, tmp_path_factory.mktemp("delay"))


def boot(image):
    return Nrf51(image.bin.read_bytes(), Memory(0, 256 * 1024, 0x20000000, 16 * 1024))


@contextmanager
def port_that(answer):
    """`answer(index, received)` gives the bytes to send back, or None to hang up."""

    def serve():
        with suppress(OSError), server.accept()[0] as client:
            for index in count():
                if not (received := client.recv(4096)) or (reply := answer(index, received)) is None:
                    return
                client.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"socket://127.0.0.1:{server.getsockname()[1]}"


def test_lost_damaged_and_doubled_frames_cost_retries_and_no_step_runs_twice(delay_image):
    chip = boot(delay_image)

    def faulty(index, received):
        reply = chip.exchange(received[:-1] if index == 50 else received)
        faults = {0: b"boot noise" + reply, 20: b"", 30: reply[1:], 40: reply * 2}
        return faults.get(index, reply)

    with port_that(faulty) as port:
        result = hil(CONTROLLER, ports=[port], image=delay_image)
    assert result.passed
    assert result.retries >= 4


def test_a_reset_in_mid_run_is_a_device_error(delay_image):
    chips = [boot(delay_image), boot(delay_image)]
    with (
        port_that(lambda index, received: chips[index > 20].exchange(received)) as port,
        pytest.raises(DeviceError, match="was reset"),
    ):
        hil(CONTROLLER, ports=[port], image=delay_image)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda index, received: b"", "no answer from"),
        (lambda index, received: None, "lost the link"),
        (lambda index, received: received, "only echoes"),
        (lambda index, received: b">>> " * 500, "no sound reply"),
    ],
)
def test_a_port_with_no_board_is_a_device_error(answer, message, monkeypatch):
    monkeypatch.setattr(link, "PATIENCE_SECONDS", 0.5)
    with port_that(answer) as port, pytest.raises(DeviceError, match=message):
        hil(CONTROLLER, ports=[port])


def test_a_missing_or_closed_port_is_a_device_error(tmp_path):
    with pytest.raises(DeviceError, match=r"cannot open .*No such file"):
        hil(CONTROLLER, ports=[str(tmp_path / "ttyACM0")])
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(DeviceError, match=r"cannot open .*refused"):
            hil(CONTROLLER, ports=[f"socket://127.0.0.1:{not_listening.getsockname()[1]}"])


def test_another_protocol_version_fails_validation():
    def newer(index, received):
        kind, nonce, counter, _ = protocol.decode(received.strip(b"\0"))
        return protocol.encode(kind | protocol.REPLY, nonce, counter, bytes([protocol.VERSION + 1]))

    with port_that(newer) as port:
        result = hil(CONTROLLER, ports=[port])
    assert not result.passed
    assert f"speaks protocol {protocol.VERSION + 1}" in result.failure
