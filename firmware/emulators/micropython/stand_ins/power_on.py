"""What a board does before its REPL, for the Unix port: `micropython -i power_on.py [main.py]`."""

import os
import sys
import time

import machine
import micropython


class _Micropython:
    """The Unix port passes 0x03 on as data whatever `kbd_intr` says, so the bench raises the interrupt."""

    def __getattr__(self, name):
        return getattr(micropython, name)

    def kbd_intr(self, byte):
        machine.tell_bench("interrupt", int(byte == 3))


class _Time:
    """A board counts its milliseconds from the last hard reset."""

    def __init__(self):
        self._time = time  # the REPL shares these globals, so `import time` there rebinds the name
        self._origin = time.ticks_add(time.ticks_ms(), -int(os.getenv("EVOFLASH_UPTIME_MS")))

    def __getattr__(self, name):
        return getattr(self._time, name)

    def ticks_ms(self):
        return self._time.ticks_diff(self._time.ticks_ms(), self._origin)


sys.modules["micropython"] = _Micropython()
sys.modules["time"] = _Time()
sys.path.insert(0, "")
for _script in sys.argv[1:]:
    if _script in os.listdir():
        machine.tell_bench("interrupt", 1)
        try:
            with open(_script) as _file:
                exec(_file.read(), {"__name__": "__main__"})
        except BaseException as error:
            sys.print_exception(error, sys.stdout)
machine.tell_bench("interrupt", 0)
