"""Wraps the C export as a library for the Arduino IDE and PlatformIO."""

from ...circuit.controller import Controller
from ...common.errors import InputError
from ...common.owned_files import stamped
from ..rendering import templates

# A library's header with one of these names hides the core's own, or is hidden by it.
_CORE_HEADERS = """
    arduino binary client eeprom hardwareserial hid ipaddress new pins_arduino pluggableusb print printable
    server servo softwareserial spi stream udp usbapi usbcore usbdesc wcharacter wire wiring_private wstring
"""
_FOLDERS = {"library.properties": "", "library.json": "", "FixedRate.ino": "examples/FixedRate/"}

_TEMPLATES = templates("arduino")


def render_library(sources: dict[str, str], controller: Controller, name: str) -> dict[str, str]:
    """The texts of the library's files, by path. `sources` is the C export under the same name."""
    if name.lower() in _CORE_HEADERS.split():
        raise InputError(f"the name {name!r} is that of a header that comes with Arduino")
    context = {
        "name": name,
        "NAME": name.upper(),
        "controller": controller,
        "version": "1.0.0",
        "summary": "An evolved controller in fixed point.",
    }
    files = {f"{name}/src/{file}": text for file, text in sources.items()}
    for file, folder in _FOLDERS.items():
        text = _TEMPLATES.get_template(f"{file}.j2").render(context)
        files[f"{name}/{folder}{file}"] = stamped(text, file)
    return files
