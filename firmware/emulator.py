"""The process behind an emulated board: `python -m evoflash.firmware.emulator CHIP BIN MEMORY...`.

It prints its port, then joins the chip's UART to one client after another. The chip keeps its state
between clients, as a powered board does.
"""

import os
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

from ..errors import DeviceError
from .cortex_m0 import Memory
from .nrf51 import Nrf51

CHIPS = {"nrf51": Nrf51}


def main(chip_name: str, image: str, *memory: str) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    flash = Path(image).read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as server:
        print(f"socket://127.0.0.1:{server.getsockname()[1]}", flush=True)
        chip = CHIPS[chip_name](flash, Memory(*map(int, memory)))
        while True:
            with suppress(ConnectionError), server.accept()[0] as client:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while received := client.recv(4096):
                    client.sendall(chip.exchange(received))


def _exit_with_parent() -> None:
    """The parent holds the other end of standard input, which closes however the parent dies."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (DeviceError, OSError) as error:
        sys.exit(str(error))
