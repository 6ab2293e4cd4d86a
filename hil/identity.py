"""Is each board running this controller, in the image that evoflash builds for it today?"""

from collections.abc import Sequence
from functools import cache

from ..evolve.circuit.controller import Controller
from ..firmware import protocol
from ..firmware.boards import board_names
from ..firmware.build import temporary_image
from ..firmware.image import Image
from ..firmware.wiring import period_microseconds
from .boards import ForeignProtocol, Identity


def wrong_controller(controller: Controller, answers: Sequence[Identity | ForeignProtocol]) -> str | None:
    """The first fault that makes it pointless to compare steps."""
    interface = controller.interface
    shape = (len(interface.inputs), len(interface.outputs), period_microseconds(controller))
    for module, found in enumerate(answers):
        who = f"module {module} on {found.port}"
        if isinstance(found, ForeignProtocol):
            return f"{who} speaks protocol {found.version}, not {protocol.VERSION}; flash it again"
        if not controller.hash.startswith(found.controller_hash):
            return (
                f"{who} holds another controller (hash {found.controller_hash[:12]}, "
                f"not {controller.hash[:12]}); flash it again"
            )
        if (reported := (found.inputs, found.outputs, found.period_us)) != shape:
            return f"{who} reports the inputs, outputs and period in us {reported}, not {shape}"
    return None


def wrong_image(
    controller: Controller, identities: Sequence[Identity], images: Sequence[Image]
) -> str | None:
    """The first board that does not hold its module's image or, without `images`, what a fresh build gives."""

    @cache
    def rebuilt(board: str, module: int | None) -> Image:
        with temporary_image(controller, board, module) as fresh:
            return fresh

    for module, found in enumerate(identities):
        who = f"module {module} on {found.port}"
        image = images[module] if images else None
        if found.module not in (None, module):
            return f"{who} was flashed as module {found.module}; are the ports in the right order?"
        if found.board not in ([image.board] if image else board_names()):
            hint = "" if image else "; give the robot file that names it"
            return f"{who} is an unexpected board, {found.board!r}{hint}"
        expected = image or rebuilt(found.board, found.module)
        if found.module != expected.module:
            return f"{who} has the module id {found.module}, and the image has {expected.module}"
        if found.build_hash != expected.build_hash:
            builds = f"build {found.build_hash}, not {expected.build_hash}"
            hint = "" if image else ", or give the robot file that it was flashed from"
            return f"{who} has stale firmware ({builds}); flash it again{hint}"
        if found.image_crc != expected.crc:
            return f"{who} has a damaged image (flash CRC {found.image_crc:08x}, not {expected.crc:08x})"
    return None
