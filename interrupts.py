"""Keeps Ctrl-C alive. Python drops an exception that is raised where compiled code has called back into it."""

import _thread
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def ctrl_c_put_off(would_be_lost: Callable[[FrameType], bool]) -> Iterator[None]:
    """A Ctrl-C that lands in such a frame is sent again a moment later."""

    def interrupt(number: int, frame: FrameType | None) -> None:
        if frame is None or not would_be_lost(frame):
            raise KeyboardInterrupt
        threading.Timer(0.001, _thread.interrupt_main).start()

    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
