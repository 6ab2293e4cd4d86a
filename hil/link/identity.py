"""Is each board running this controller, in the image that evoflash builds for it today?"""

from collections.abc import Sequence

from ...circuit.controller import Controller
from ...firmware.image import Image
from .session import Identity


def wrong_controller(
    controller: Controller, answers: Sequence[Identity], modules: Sequence[int] = ()
) -> str | None:
    """The first fault that makes it pointless to compare steps."""
    interface = controller.interface
    shape = (len(interface.inputs), len(interface.outputs), controller.period_us)
    for module, found in zip(modules or range(len(answers)), answers, strict=True):
        who = f"module {module} on {found.port}"
        if not controller.hash.startswith(found.controller_hash):
            return (
                f"{who} holds another controller (hash {found.controller_hash[:12]}, "
                f"not {controller.hash[:12]}); flash it again"
            )
        if (reported := (found.inputs, found.outputs, found.period_us)) != shape:
            return f"{who} reports the inputs, outputs and period in us {reported}, not {shape}"
    return None


def wrong_module(port: str, held: int | None, wanted: int | None) -> str | None:
    """An id of None suits any module."""
    if held is None or wanted in (None, held):
        return None
    return f"the board on {port} is module {held}, not {wanted}; are the ports swapped?"


def wrong_image(who: str, found: Identity, expected: Image | None, is_guess: bool = False) -> str | None:
    """`is_guess` says that nobody named the image: it is a fresh build for the board that answered, if any."""
    if expected is None or found.board != expected.board:
        hint = "; give the robot file that names it" if is_guess else ""
        return f"{who} is an unexpected board, {found.board!r}{hint}"
    if found.module != expected.module:
        return f"{who} has the module id {found.module}, and the image has {expected.module}"
    if found.build_hash != expected.build_hash:
        builds = f"build {found.build_hash}, not {expected.build_hash}"
        hint = ", or give the robot file, --optimize and --compiler that it was flashed with" * is_guess
        return f"{who} has stale firmware ({builds}); flash it again{hint}"
    if found.image_crc != expected.crc:
        return f"{who} has a damaged image (flash CRC {found.image_crc:08x}, not {expected.crc:08x})"
    return None
