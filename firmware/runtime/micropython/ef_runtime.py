"""Runs the module until someone asks for the REPL."""

import ef_config as config
import machine
from ef_pins import Pins
from ef_reset import reset_cause

LONGEST_WAIT_MS = 50


def run() -> None:
    pins = Pins()
    cause = reset_cause()
    module = None
    try:
        if config.HOOKS:
            pins.start_hooks()
        # Compiling the controller takes a while, so the actuators are made safe first.
        from ef_console import Console
        from ef_module import Module
        from ef_session import Session

        console = Console()
        session = Session(console)
        module = Module(pins, cause)
        while True:
            if config.ARM_PIN is not None:
                module.watch_arm_switch()
            session.poll(module)
            if module.poll():
                session.sample(module)
            console.wait(min(module.idle_us() // 1000, LONGEST_WAIT_MS))
    except KeyboardInterrupt:
        pass
    finally:
        pins.make_safe()
        if module:
            for neighbour in module.neighbours:
                neighbour.send_stop()
    if module and module.watchdog:
        machine.reset()  # nothing else stops a watchdog; the module comes back idle, and Ctrl-C then works
