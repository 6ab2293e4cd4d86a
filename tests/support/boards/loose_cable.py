"""A serial cable that is pulled out after a number of bytes."""

import os
import select
import threading
import tty
from contextlib import contextmanager, suppress


@contextmanager
def loose_cable(port, lasts_bytes):
    """Gives a second port for the board on `port`. It vanishes once the host has sent that much.

    Opening it opens the board's, which resets an Uno.
    """
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    name = os.ttyname(theirs)
    os.close(theirs)
    closed, done = select.poll(), threading.Event()
    closed.register(ours, select.POLLHUP)

    def carry():
        sent = 0
        while sent < lasts_bytes and not done.wait(0.02):
            if closed.poll(0):
                continue
            board = os.open(port, os.O_RDWR | os.O_NOCTTY)
            with suppress(OSError):  # the host has closed its end
                while sent < lasts_bytes and not done.is_set():
                    for source in select.select([ours, board], [], [], 0.05)[0]:
                        data = os.read(source, 4096)
                        os.write(board if source == ours else ours, data)
                        sent += len(data) * (source == ours)
            os.close(board)
        os.close(ours)

    thread = threading.Thread(target=carry)
    thread.start()
    try:
        yield name
    finally:
        done.set()
        thread.join()
