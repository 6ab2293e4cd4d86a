"""Emulates an Arm machine of QEMU, whose first three UARTs are host, left and right."""

from .base import Emulator
from .server import listen, serve_by_program

QEMU = "qemu-system-arm"


class Qemu(Emulator):
    program, install = QEMU, "apt install qemu-system-arm"
    has_neighbour_links = True

    def serve(self) -> None:
        server = listen()
        command = [QEMU, "-M", self.machine, "-kernel", str(self.image)]
        command += ["-display", "none", "-monitor", "none", "-nic", "none"]
        uarts = [f"socket,fd={server.fileno()},server=on,wait=off,nodelay=on"]
        uarts += ["null" if link is None else f"socket,fd={link}" for link in self.neighbours]
        for index, device in enumerate(uarts):
            command += ["-chardev", f"{device},id=uart{index}", "-serial", f"chardev:uart{index}"]
        serve_by_program(command, [server.fileno(), *filter(None, self.neighbours)])
