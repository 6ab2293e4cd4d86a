"""What the commands about boards print."""

from collections.abc import Sequence
from dataclasses import asdict

from .terminal import file_lines, show
lazy from ...firmware.image import Image
lazy from ...firmware.inventory import Inventory
lazy from ...firmware.tools import Tool
lazy from ...hil.flash import FlashResult
lazy from ...hil.monitor import MonitorResult


def inventory(found: Inventory, as_json: bool) -> None:
    lines = []
    for board in found.boards:
        lines.append((board.name, board.description))
        for use, tools in (("build", [board.build]), ("emulate", [board.emulate]), ("flash", board.flash)):
            if text := " or ".join(_tool(tool) for tool in tools if tool):
                lines.append((f"  {use}", text))
    for port in found.ports:
        lines.append(("port", f"{port.port}  usb_serial {port.usb_serial or 'none'}  {port.description}"))
    if not found.ports:
        lines.append(("port", "no USB serial port is plugged in"))
    show(asdict(found), lines, as_json)


def image(built: Image, as_json: bool) -> None:
    show(asdict(built), [*built.summary(), *file_lines(built.written)], as_json)


def images(built: Sequence[Image], as_json: bool) -> None:
    lines = []
    for each in built:
        lines += [("module", str(each.module)), *each.summary(), *file_lines(each.written)]
    show({"modules": [asdict(each) for each in built]}, lines, as_json)


def flashed(result: FlashResult, as_json: bool) -> None:
    passed = all(module.outcome == "flashed" for module in result.modules)
    lines = [(module.board, str(module)) for module in result.modules]
    show({"passed": passed} | asdict(result), lines, as_json)


def monitored(result: MonitorResult, as_json: bool) -> None:
    lines = []
    for module, status in enumerate(result.modules):
        state = status.state + (f" ({status.stop_reason})" if status.stop_reason else "")
        counts = f"{status.steps:,} steps, {status.overruns:,} overruns, {status.missed_messages:,} missed messages"
        lines.append((f"module {module}", f"was {state}: {counts}, worst step {status.worst_step_us:,} us"))
    if result.csv:
        kept = sum(status.samples for status in result.modules)
        dropped = sum(status.dropped_samples for status in result.modules)
        lines.append(("wrote", f"{result.csv}: {kept:,} samples, {dropped:,} dropped"))
    show(asdict(result), [*lines, ("now", "every actuator is at its safe value")], as_json)


def _tool(tool: Tool) -> str:
    if tool.found:
        return tool.name
    return f"{tool.name} (MISSING: {tool.install})" if tool.install else f"{tool.name} (MISSING)"
