"""What can be shown of flashing without a USB device: the list of ports and of drives is made up here."""

import shutil
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from evoflash.common.errors import DeviceError, InputError
from evoflash.firmware.flashers.base import Flasher
from evoflash.firmware.flashers.choose import choose_flasher
from evoflash.firmware.hardware import usb_ports
from evoflash.firmware.hardware.board_file import load_board
from evoflash.firmware.hardware.robot_file import Module
from evoflash.firmware.hardware.usb_ports import PortLocation, locate, locate_all
from evoflash.firmware.inventory import boards
from evoflash.firmware.tools import Tool

from support.command_line import evoflash
from support.tools import require


@pytest.fixture
def plug(monkeypatch):
    def plug(*devices):
        ports = [
            SimpleNamespace(device=name, serial_number=serial, location=at) for name, serial, at in devices
        ]
        monkeypatch.setattr(usb_ports, "comports", lambda: ports)

    return plug


def test_a_renumbered_port_is_found_again(plug):
    plug(("acm0", "A", "1-1"), ("acm1", "clone", "1-2"), ("acm2", "clone", "1-3"))
    places = locate_all([Module(board="uno", port=f"acm{n}") for n in range(3)])
    plug(("acm0", "clone", "1-3"), ("acm1", "A", "2-1"), ("acm2", "clone", "1-2"))
    assert [place.current_port() for place in places] == ["acm1", "acm2", "acm0"]


def test_no_port_is_guessed(plug):
    plug(("acm0", "A", "1-1"), ("acm1", "clone", "1-2"), ("acm2", "clone", "1-3"))
    with pytest.raises(InputError, match="needs a port"):
        locate(Module(board="uno"))
    with pytest.raises(DeviceError, match="no serial port has"):
        locate(Module(board="uno", usb_serial="B"))
    with pytest.raises(DeviceError, match="acm1 and acm2 share"):
        locate(Module(board="uno", usb_serial="clone"))
    with pytest.raises(InputError, match="both on"):
        locate_all([Module(board="uno", usb_serial="A"), Module(board="uno", port="acm0")])


def test_a_probe_must_be_named_and_stays_text():
    board = load_board("microbit")
    with pytest.raises(InputError, match="--probe"):
        choose_flasher(board, PortLocation("port"))
    with pytest.raises(InputError, match="not a probe"):
        choose_flasher(board, PortLocation("port"), "1; shutdown")
    assert choose_flasher(board, PortLocation("port", "9900")).probe == "9900"


def test_the_image_goes_to_the_drive_of_that_very_board(image, tmp_path, monkeypatch):
    drives = [tmp_path / name for name in ("disk", "MICROBIT", "MICROBIT1")]
    for drive, serial in zip(drives, (None, "99001", "9900"), strict=True):
        drive.mkdir()
        if serial:
            (drive / "DETAILS.TXT").write_text(f"# DAPLink Firmware\r\nUnique ID: {serial}\r\nHIC ID: 1\r\n")
    monkeypatch.setattr(psutil, "disk_partitions", lambda: [SimpleNamespace(mountpoint=d) for d in drives])
    choose_flasher(load_board("microbit"), PortLocation("port", "9900"), wanted="drive").write(image)
    assert [file.parent.name for file in tmp_path.glob("*/*.hex")] == ["MICROBIT1"]
    assert (drives[2] / image.hex.name).read_bytes() == image.hex.read_bytes()
    with pytest.raises(DeviceError, match="no MICROBIT drive"):
        choose_flasher(load_board("microbit"), PortLocation("port", "1"), wanted="drive").write(image)


def test_openocd_accepts_the_scripts_and_settings(image, monkeypatch):
    require("openocd")
    command = []
    monkeypatch.setattr(Flasher, "run", lambda self, words, folder: command.extend(words))
    choose_flasher(load_board("stm32f405"), PortLocation("port"), "066EFF", "openocd").write(image)
    assert command[-1] == f"program {image.hex.name} verify reset exit"
    # Everything but the last order, which would look for the probe.
    finished = subprocess.run(
        [*command[:-1], "flash banks; shutdown"], capture_output=True, text=True, timeout=30
    )
    assert finished.returncode == 0, finished.stderr


def test_missing_tools_are_named_with_a_way_to_install_them(monkeypatch):
    assert "micropython" in evoflash("boards").stdout
    monkeypatch.setattr(shutil, "which", lambda name: None)
    uno = next(board for board in boards().boards if board.name == "uno")
    assert uno.flash == [Tool("avrdude", False, "apt install avrdude")]
    with pytest.raises(DeviceError, match="apt install avrdude"):
        choose_flasher(load_board("uno"), PortLocation("port"))


def test_listing_the_boards_loads_no_compiler():
    script = (
        "import sys; from evoflash import api; api.boards(); print(*{'numpy', 'jinja2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", script]).strip() == b""
