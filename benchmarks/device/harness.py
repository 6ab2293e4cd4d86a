"""The harness's speed, and the bytes that a step takes on the wire.

python benchmarks/device/harness.py [bytes]
"""

import asyncio
import multiprocessing
import socket
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from perceptron import reference

from evoflash.circuit.probe_inputs import random_vectors
from evoflash.firmware import protocol
from evoflash.firmware.build import temporary_image
from evoflash.firmware.emulate import emulate_image
from evoflash.firmware.hardware.usb_ports import BAUD
from evoflash.hil.link.open_port import open_port
from evoflash.hil.link.session import connect
from evoflash.hil.validate.lockstep import Lockstep

HOST_BOARD = Path(__file__).parents[2] / "tests/support/boards/host"  # the runtime, compiled for this machine
TWELVE_IN_FOUR_OUT = reference()[0]
ROWS = random_vectors(TWELVE_IN_FOUR_OUT.interface)
LINK_DELAY = 0.005


@contextmanager
def host_boards(count):
    with temporary_image(TWELVE_IN_FOUR_OUT, HOST_BOARD) as image, ExitStack() as stack:
        yield [stack.enter_context(emulate_image(image)).port for _ in range(count)]


@contextmanager
def comparing(ports):
    with connect(ports) as boards:
        boards.identify()
        comparison = Lockstep(TWELVE_IN_FOUR_OUT, boards, range(len(ports)), len(ports))
        comparison.begin("benchmark")
        yield comparison, boards
    assert comparison.mismatches == 0


@contextmanager
def echo():
    with socket.create_server(("127.0.0.1", 0)) as server, open_port(url(server), BAUD) as port:
        with server.accept()[0] as client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            cat = subprocess.Popen(["cat"], stdin=client, stdout=client)
        yield port
    cat.wait()


def url(server):
    return f"socket://127.0.0.1:{server.getsockname()[1]}"


def relay(servers, ports):
    """Holds each request back for the link's delay."""

    async def carry(reader, writer, delay):
        while data := await reader.read(4096):
            asyncio.get_running_loop().call_later(delay, writer.write, data)

    async def join(server, port):
        host = await asyncio.open_connection(sock=server.accept()[0])
        board = await asyncio.open_connection("127.0.0.1", urlsplit(port).port)
        await asyncio.gather(carry(host[0], board[1], LINK_DELAY), carry(board[0], host[1], 0))

    async def join_all():
        await asyncio.gather(*map(join, servers, ports, strict=True))

    asyncio.run(join_all())


@contextmanager
def delayed(ports):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in ports]
        process = multiprocessing.Process(target=relay, args=(servers, ports), daemon=True)
        process.start()
        stack.callback(process.terminate)
        yield [url(server) for server in servers]


def interleaved(jobs, frames, rounds):
    """For each job, the median round's wall and CPU microseconds a frame."""
    times = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            began = np.array([time.perf_counter(), time.process_time()])
            job()
            times[name].append(([time.perf_counter(), time.process_time()] - began) / frames * 1e6)
    return {name: np.median(each, axis=0) for name, each in times.items()}


def one_at_a_time(comparison, frames):
    inputs = [np.tile(row, (comparison.modules, 1)) for row in ROWS[:frames]]
    return lambda: [comparison.step(each) for each in inputs]


def wire_bytes():
    with host_boards(1) as ports, comparing(ports) as (comparison, boards):
        traffic, sizes = boards.links[0].traffic, []
        for row in ROWS:
            before = traffic.bytes_sent + traffic.bytes_received
            comparison.step(row[None])
            sizes.append(traffic.bytes_sent + traffic.bytes_received - before)
    size = statistics.median(sizes)  # a late reply costs a retry
    print(f"12 in, 4 out: {size:g} bytes a step, or {BAUD / 10 / size:.0f} Hz at {BAUD:,} baud")


def speed():
    frame = protocol.encode(protocol.STEP, 1, 1, ROWS[0].tobytes())
    with host_boards(1) as ports, comparing(ports) as (comparison, _), echo() as port:
        jobs = {
            "bare pyserial echo": lambda: [port.read(port.write(frame)) for _ in ROWS],
            "harness, one at a time": one_at_a_time(comparison, len(ROWS)),
            "harness, pipelined": lambda: comparison.stream(ROWS),
        }
        times = interleaved(jobs, len(ROWS), 41)
    for name, (wall, cpu) in times.items():
        more = times[name] - times["bare pyserial echo"]
        print(f"{name}: {wall:.0f} us a frame ({more[0]:+.0f}), of CPU {cpu:.0f} us ({more[1]:+.0f})")

    with (
        host_boards(6) as ports,
        delayed(ports[:1]) as first,
        delayed(ports[1:]) as rest,
        comparing(first) as (one, _),
        comparing(rest) as (five, _),
    ):
        times = interleaved({1: one_at_a_time(one, 20), 5: one_at_a_time(five, 20)}, 20, 21)
    alone, together = times[1][0], times[5][0]
    print(f"5 ms of delay: one board {alone:.0f} us a step, five {together:.0f} us, {together / alone:.2f}x")


if __name__ == "__main__":
    wire_bytes()
    if sys.argv[1:] != ["bytes"]:
        speed()
