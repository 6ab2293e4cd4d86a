"""A serial cable that is pulled out after a number of bytes."""

import os
import select
import threading
import tty
from contextlib import contextmanager, suppress


@contextmanager
def loose_cable(port, lasts_bytes):
    """Gives a second port for the board on `port`. It vanishes once the host has sent that much."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    done = threading.Event()

    def carry(board):
        sent = 0
        with suppress(OSError):
            while sent < lasts_bytes and not done.is_set():
                for source in select.select([ours, board], [], [], 0.05)[0]:
                    data = os.read(source, 4096)
                    os.write(board if source == ours else ours, data)
                    sent += len(data) * (source == ours)
        for end in (ours, theirs, board):
            os.close(end)

    name = os.ttyname(theirs)
    thread = threading.Thread(target=carry, args=[os.open(port, os.O_RDWR | os.O_NOCTTY)])
    thread.start()
    try:
        yield name
    finally:
        done.set()
        thread.join()
