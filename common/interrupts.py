"""Keeps Ctrl-C alive. Python drops an exception that is raised where compiled code has called back into it."""

import _thread
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_SECONDS_TO_END_BY_ITSELF = 0.5
_STUCK = "stopped: the task's reset, sense or step did not return; look for a loop that never ends"


@contextmanager
def ctrl_c_put_off(would_be_lost: Callable[[FrameType], bool]) -> Iterator[None]:
    """Sends a Ctrl-C again a moment later if it lands in a frame that would drop the exception."""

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


def end_a_stuck_task_at_the_second_ctrl_c(engine_folder: str) -> None:
    """Starts a thread that ends the process, since Python cannot raise into an endless loop in compiled code."""
    listener, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach(), warn_on_full_buffer=False)

    def watch() -> None:
        interrupts = 0
        with listener:
            while received := listener.recv(64):
                interrupts += received.count(signal.SIGINT)
                if interrupts >= 2:
                    time.sleep(_SECONDS_TO_END_BY_ITSELF)
                    frames = sys._current_frames().values()
                    if any(frame.f_code.co_filename.startswith(engine_folder) for frame in frames):
                        show_cursor = "\x1b[?25h\n" if sys.stderr.isatty() else ""
                        print(f"{show_cursor}{_STUCK}", file=sys.stderr, flush=True)
                        os._exit(130)

    threading.Thread(target=watch, daemon=True).start()
