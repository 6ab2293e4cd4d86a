"""Finds a module's serial port, and finds it again when the system has renumbered it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from serial import Serial
from serial.tools.list_ports import comports

from ...common.errors import DeviceError, InputError
from .module import Module

BAUD = 115_200


def is_url(port: str) -> bool:
    return "://" in port


def device_of(port: str) -> str:
    """A name that is the same for any two spellings of one port."""
    if not is_url(port):
        return os.path.realpath(port)
    return port.partition("?")[0].replace("://localhost:", "://127.0.0.1:")


def close_port(line: Serial) -> None:
    """Lowers RTS first. Windows would lower DTR first, which resets an ESP32 and lets it autostart."""
    with suppress(OSError):  # not every port has these lines
        line.rts = False
        line.dtr = False
    connection = getattr(line, "_socket", None)  # pyserial leaves it open if the far end has reset it
    with suppress(OSError):
        line.close()
    if connection:
        connection.close()


@dataclass(frozen=True)
class PortLocation:
    """A USB device is known by its serial number or, if that is not its alone, by its socket."""

    port: str
    usb_serial: str | None = None
    usb_location: str | None = None

    def current_port(self) -> str:
        if self.usb_serial is not None:
            return _only_port("serial_number", self.usb_serial, "the USB serial number")
        if self.usb_location is not None:
            return _only_port("location", self.usb_location, "USB socket")
        return self.port

    def absolute_port(self) -> str:
        """The current port, for a tool that runs in another folder. A name such as COM3 stays as it is."""
        port = self.current_port()
        return str(Path(port).absolute()) if Path(port).exists() else port


def locate(module: Module) -> PortLocation:
    if module.usb_serial is not None:
        return PortLocation(PortLocation("", module.usb_serial).current_port(), module.usb_serial)
    if module.port is None:
        who = "the module" if module.id is None else f"module {module.id}"
        raise InputError(f"{who} needs a port or a usb_serial; `evoflash boards` lists what is plugged in")
    if is_url(module.port):
        return PortLocation(module.port)
    attached = comports()
    serials = [found.serial_number for found in attached]
    for found in attached:
        if os.path.realpath(found.device) == os.path.realpath(module.port):
            if found.serial_number and serials.count(found.serial_number) == 1:
                return PortLocation(module.port, found.serial_number)
            return PortLocation(module.port, None, found.location)
    return PortLocation(module.port)


def locate_all(modules: list[Module]) -> list[PortLocation]:
    locations = [locate(module) for module in modules]
    devices = [device_of(place.port) for place in locations]
    for index, device in enumerate(devices):
        if device in devices[:index]:
            raise InputError(
                f"modules {devices.index(device)} and {index} are both on {locations[index].port}"
            )
    return locations


def _only_port(attribute: str, value: str, label: str) -> str:
    devices = [found.device for found in comports() if getattr(found, attribute) == value]
    if len(devices) == 1:
        return devices[0]
    owners = f"{' and '.join(devices)} share" if devices else "no serial port has"
    raise DeviceError(f"{owners} {label} {value}")
