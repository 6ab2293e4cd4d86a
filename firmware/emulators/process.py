"""The process that an emulator runs in. It ends with its parent, and takes its own children with it."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from ...common.errors import DeviceError

EXIT_SECONDS = 5


@contextmanager
def in_own_process(
    serve: Callable[[], None], descriptors: Sequence[int] = ()
) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],  # -P: files in the user's folder must not shadow modules
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        pass_fds=descriptors,
        start_new_session=True,  # Ctrl-C is for the parent to handle
    ) as process:
        assert process.stdin is not None
        try:
            pickle.dump(serve, process.stdin)
            process.stdin.flush()
            yield process
        finally:
            process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(EXIT_SECONDS)
            process.kill()


def _exit_with_parent() -> None:
    """The parent holds the other end of standard input, which closes however the parent dies."""
    os.read(0, 1)
    if os.name == "posix" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


if __name__ == "__main__":
    serve = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        serve()
    except (DeviceError, OSError) as error:
        sys.exit(str(error))
