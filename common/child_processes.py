"""Makes worker processes leave Ctrl-C to their parent, and end with it."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker

import psutil
from threadpoolctl import threadpool_limits


@contextmanager
def children_deaf_to_ctrl_c() -> Iterator[None]:
    """Blocks SIGINT while children start. They inherit the mask, so that Ctrl-C gives no traceback there."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # now, since the tracker's start unblocks SIGINT
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def exit_with_parent(parent_id: int) -> None:
    """Makes a worker end with its parent, however that ends."""

    def watch() -> None:
        try:
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1, "blas")
    threading.Thread(target=watch, daemon=True).start()
