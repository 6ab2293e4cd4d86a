"""Runs an image as a program of this computer, which is given a listening socket and its BIN file."""

from .base import Emulator
from .server import listen, serve_by_program


class Host(Emulator):
    def serve(self) -> None:
        server, program = listen(), self.image.with_suffix(".elf").absolute()
        program.chmod(0o700)  # a build writes plain files
        serve_by_program([str(program), str(server.fileno()), str(self.image)], [server.fileno()])
