"""What the main job prints."""

from dataclasses import asdict

from .task import clipping_lines, margin_lines
from .terminal import evolution_data, evolution_lines, file_lines, show
lazy from ...pipeline import RunResult
lazy from ...reports.validation.summary import verdict_lines


def show_run(result: RunResult, as_json: bool) -> None:
    data = asdict(result.validation) | evolution_data(result.evolution)
    data |= {"flash_bytes": result.image.flash_bytes, "ram_bytes": result.image.ram_bytes}
    data |= {"instructions_per_step": result.instructions_per_step, "files": result.files}
    data |= {"robustness": asdict(result.margins), "clipping_sensors": result.usage.clipping_sensors}
    count = result.instructions_per_step
    lines = [
        *evolution_lines(result.evolution),
        *margin_lines(result.margins),
        *clipping_lines(result.usage),
        *result.image.summary(),
        *([] if count is None else [("step", f"{count:,} instructions at worst")]),
        *verdict_lines(result.validation),
        *file_lines(result.files),
    ]
    show(data, lines, as_json)
