"""Faults of the line. Every port here is a pseudo-terminal or a socket that the test made."""

import os
import random
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from unittest import mock

import pytest
import serial

from evoflash.common.errors import DeviceError
from evoflash.evolve.analysis.evaluate import evaluate
from evoflash.firmware import protocol
from evoflash.firmware.build import build
from evoflash.hil.link import link, session as boards
from evoflash.hil.monitor import monitor
from evoflash.hil.validate.harness import hil

from support.boards.altered_images import delay_controller
from support.boards.faulty_line import FaultyLine, rewriting, through_uart
from support.boards.micropython_bench import bench

BOOT_NOISE = b"ets Jul 29 2019\r\nrst:0x1\r\n" + random.Random(0).randbytes(300)
AS_NOBODY = """
import os, sys
from evoflash.common.errors import DeviceError
from evoflash.hil.link.link import SerialLink
if os.getuid() == 0:
    os.setuid(65534)
try:
    SerialLink(sys.argv[1])
except DeviceError as error:
    print(error)
"""


@pytest.fixture
def impatient(monkeypatch):
    """For ports that never answer, where waiting longer changes nothing."""
    monkeypatch.setattr(link, "TIMEOUT_SECONDS", 0.5)
    monkeypatch.setattr(boards, "COMMON_BAUDS", (9600,))


@contextmanager
def port_that(answer):
    def serve():
        with suppress(OSError), server.accept()[0] as client:
            while received := client.recv(4096):
                client.sendall(answer(received))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"socket://127.0.0.1:{server.getsockname()[1]}"


def test_a_clean_line_is_pipelined_within_the_boards_buffer(delay, delay_image):
    with FaultyLine(delay_image, alter=lambda data: time.sleep(0.003) or data) as line:
        result = hil(delay, ports=[line.port], image=delay_image)
    assert (result.passed, result.links[0].damaged_frames) == (True, 0)
    assert line.steps == result.steps
    assert line.most_requests_at_once == protocol.STORED_REPLIES
    assert [link.window(2 * inputs) for inputs in (12, 16, 17, 27, 59, 60)] == [4, 4, 3, 3, 2, 1]


@pytest.mark.parametrize("seed", range(2))
def test_a_noisy_line_passes_with_retries_and_no_step_runs_twice(delay, delay_image, seed):
    faults = {"boot_noise": BOOT_NOISE, "boot_seconds": 0.6, "regroup": True, "error_rate": 0.001}
    with FaultyLine(delay_image, seed=seed, **faults) as line:
        result = hil(delay, ports=[line.port], image=delay_image)
    assert (result.failure, result.mismatches) == (None, 0)
    assert line.steps == result.steps
    assert line.errors > 15
    assert result.retries > line.errors / 2


def test_noisy_lines_to_every_cart_earn_the_simulators_fitness(controller, image, short_episodes):
    with FaultyLine(image, error_rate=0.001) as first, FaultyLine(image, error_rate=0.001, seed=1) as second:
        result = hil(controller, ports=[first.port, second.port], image=image)
    assert (result.failure, first.steps + second.steps) == (None, result.steps)
    assert result.fitness == evaluate(controller).fitness
    assert all(traffic.retries for traffic in result.links)


def test_frames_too_long_to_pipeline_survive_noise_too(tmp_path):
    wide = delay_controller(64)
    image = build(wide, tmp_path)
    with FaultyLine(image, error_rate=0.001) as line:
        result = hil(wide, ports=[line.port], image=image)
    assert (result.failure, line.steps) == (None, result.steps)


@pytest.mark.parametrize("error_rate", [0.008, 0.02])
def test_a_line_beyond_the_limit_is_a_link_fault(delay, delay_image, error_rate):
    with (
        FaultyLine(delay_image, error_rate=error_rate) as line,
        pytest.raises(DeviceError, match="link fault"),
    ):
        hil(delay, ports=[line.port], image=delay_image)
    assert line.steps < 300


@pytest.mark.parametrize("error_rate", [0, 0.001])
def test_damage_that_slips_past_the_crc_never_passes(delay, delay_image, error_rate):
    once = rewriting(lambda counter, payload: bytes([payload[0] ^ (counter == 200)]) + payload[1:])
    with FaultyLine(delay_image, alter=once, error_rate=error_rate) as line:
        if error_rate:
            with pytest.raises(DeviceError, match=r"link fault .* did not come again"):
                hil(delay, ports=[line.port], image=delay_image)
        else:
            result = hil(delay, ports=[line.port], image=delay_image)
            assert (result.passed, result.mismatches) == (False, 1)


def test_a_wrong_board_on_a_noisy_line_is_still_a_wrong_board(delay, delay_image):
    always = rewriting(lambda counter, payload: bytes([payload[0] ^ 1]) + payload[1:])
    with FaultyLine(delay_image, alter=always, error_rate=0.001) as line:
        result = hil(delay, ports=[line.port], image=delay_image)
    assert (result.passed, result.first_mismatch.step) == (False, 0)


@pytest.mark.parametrize(
    ("event", "message"), [("unplug", "was it unplugged"), ("reset", "was reset"), ("hang", "fell silent")]
)
@pytest.mark.parametrize("after", [100, 400], ids=["pipelined", "one at a time"])
def test_trouble_in_mid_run_is_named(delay, delay_image, event, message, after):
    with FaultyLine(delay_image, after=after, then=event) as line, pytest.raises(DeviceError, match=message):
        hil(delay, ports=[line.port], image=delay_image)


def test_a_wrong_baud_rate_is_named_with_the_right_one(delay, delay_image, impatient, monkeypatch):
    monkeypatch.setattr(link, "PROBE_SECONDS", 2.0)
    with FaultyLine(delay_image, baud=9600) as line:
        with pytest.raises(DeviceError, match=r"wrong baud rate.* answers at 9600, not 115200"):
            hil(delay, ports=[line.port], image=delay_image)
        monkeypatch.undo()
        assert hil(delay, ports=[line.port], image=delay_image, baud=9600).passed


def test_the_uart_model_tolerates_what_a_uart_does():
    data = bytes(range(256))
    assert through_uart(data, 115200, 117000) == data
    assert through_uart(data, 115200, 57600) != data


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda received: b"", "no answer from"),
        (lambda received: received, "only echoes"),
        (lambda received: b"temperature 21.5\r\n", "some other program.*temperature"),
        (lambda received: through_uart(b"temperature 21.5\r\n", 9600, 115200), "garbled bytes"),
    ],
)
def test_a_port_with_no_board_is_named(delay, answer, message, impatient):
    with port_that(answer) as port, pytest.raises(DeviceError, match=message):
        hil(delay, ports=[port])


COMMAND_BYTES = {*b"\x03\x1b\x7f\x80\xc0", *range(ord(" "), ord("~") + 1)}


def test_no_random_number_puts_a_bootloaders_command_in_the_handshake(monkeypatch):
    nonces = set()
    monkeypatch.setattr(link.secrets, "randbits", lambda bits: drawn)
    for drawn in range(0x10000):  # noqa: B007
        nonces.add(link.harmless_nonce(protocol.HELLO, b"\x01"))
    assert len(nonces) > 5000
    assert COMMAND_BYTES.isdisjoint(
        b"".join(protocol.encode(protocol.HELLO, each, 1, b"\x01") for each in nonces)
    )


@pytest.mark.parametrize("command", [hil, monitor])
def test_nothing_that_a_silent_board_is_sent_is_a_bootloaders_command(delay, command, impatient):
    sent = bytearray()
    with port_that(lambda received: sent.extend(received) or b"") as port, pytest.raises(DeviceError):
        command(delay, ports=[port])
    assert len(set(bytes(sent).split(b"\0"))) > 2
    assert COMMAND_BYTES.isdisjoint(sent)


def test_closing_lowers_rts_before_dtr():
    happened = []

    class Line:
        def __setattr__(self, name, value):
            happened.append((name, value))

        def close(self):
            happened.append("closed")

    with mock.patch.object(link, "open_port", return_value=Line()):
        link.SerialLink("a port").close()
    assert happened == [("rts", False), ("dtr", False), "closed"]


def test_a_bare_repl_is_named(delay, tmp_path, monkeypatch):
    monkeypatch.setattr(boards, "COMMON_BAUDS", ())
    with bench(tmp_path) as board, pytest.raises(DeviceError, match="bare MicroPython REPL"):
        hil(delay, ports=[board.port])


def test_a_busy_port_is_named(delay, delay_image):
    with (
        FaultyLine(delay_image) as line,
        serial.Serial(line.port, exclusive=True),
        pytest.raises(DeviceError, match="it is busy"),
    ):
        hil(delay, ports=[line.port])


def test_a_port_without_permission_is_named(delay_image):
    with FaultyLine(delay_image) as line:
        os.chmod(line.port, 0)  # noqa: PTH101
        said = subprocess.check_output(
            [sys.executable, "-P", "-c", AS_NOBODY, line.port], text=True, timeout=120
        )
    assert said.startswith(f"cannot open {line.port}: no permission")


def test_a_missing_or_closed_port_is_a_device_error(delay, tmp_path):
    with pytest.raises(DeviceError, match=r"cannot open .*No such file"):
        hil(delay, ports=[str(tmp_path / "ttyACM0")])
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(DeviceError, match=r"cannot open .*refused"):
            hil(delay, ports=[f"socket://127.0.0.1:{not_listening.getsockname()[1]}"])


@pytest.mark.parametrize("requests_missed", [0, 1], ids=["at once", "slow to boot"])
def test_another_protocol_version_fails_validation(delay, requests_missed, impatient, monkeypatch):
    nonces = {}

    def newer(received):
        kind, nonce, counter, _ = protocol.decode(received.split(b"\0")[-2])
        reply = protocol.encode(kind | protocol.REPLY, nonce, counter, bytes([protocol.VERSION + 1]))
        return reply if nonces.setdefault(nonce, len(nonces)) >= requests_missed else b""

    monkeypatch.setattr(link, "PROBE_SECONDS", 10.0)
    with port_that(newer) as port:
        result = hil(delay, ports=[port])
    assert not result.passed
    assert f"speaks protocol {protocol.VERSION + 1}" in result.failure
