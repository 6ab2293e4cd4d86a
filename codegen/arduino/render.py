"""Wraps the C export as a library for the Arduino IDE and PlatformIO."""

from ...circuit.controller import Controller
from ...common.errors import InputError
from ..rendering import render_source

# A library's header with one of these names hides the core's own, or is hidden by it.
_CORE_HEADERS = """
    arduino binary client eeprom hardwareserial hid ipaddress new pins_arduino pluggableusb print printable
    server servo softwareserial spi stream udp usbapi usbcore usbdesc wcharacter wire wiring_private wstring
"""
_FOLDERS = {"library.properties": "", "library.json": "", "FixedRate.ino": "examples/FixedRate/"}


def render_library(sources: dict[str, str], controller: Controller, name: str) -> dict[str, str]:
    """The texts of the library's files, by path. `sources` is the C export under the same name."""
    if name.lower() in _CORE_HEADERS.split():
        raise InputError(f"the name {name!r} is that of a header that comes with Arduino")
    about = {"version": "1.0.0", "summary": "An evolved controller in fixed point."}
    files = {f"{name}/src/{file}": text for file, text in sources.items()}
    for file, folder in _FOLDERS.items():
        files[f"{name}/{folder}{file}"] = render_source(file, name, controller=controller, **about)
    return files
