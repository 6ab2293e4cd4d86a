"""What one board and the simulator did since their last reset."""

import csv
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...circuit.channels import Interface
from ...common.errors import InputError
from ...common.files import PathLike, spreadsheet_text

STATE_CHECKSUM = "state checksum"


@dataclass(frozen=True)
class Trace:
    """Raw values as (step, channel). `board` and `simulator` have the columns `compared`."""

    check: str
    module: int
    interface: Interface
    inputs: NDArray[np.int32]
    board: NDArray[np.int32]
    simulator: NDArray[np.int32]

    @classmethod
    def of(cls, check: str, module: int, interface: Interface, history: bytes) -> Trace:
        """`history` has, for each step, 16-bit words: the inputs, the board's answer and the simulator's."""
        inputs, compared = len(interface.inputs), len(interface.outputs) + 1
        rows = np.frombuffer(history, "<i2").reshape(-1, inputs + 2 * compared).astype(np.int32)
        given, board, simulator = np.hsplit(rows, [inputs, inputs + compared])
        for answers in (board, simulator):
            answers[:, -1] &= 0xFFFF
        return cls(check, module, interface, given, board, simulator)

    @property
    def compared(self) -> list[str]:
        return [*(channel.name for channel in self.interface.outputs), STATE_CHECKSUM]

    def save(self, folder: PathLike | None) -> Path:
        """Writes a new file that `replay` reads, by default among the system's temporary files."""
        header = [spreadsheet_text(channel.name) for channel in self.interface.inputs]
        header += [f"{who}: {name}" for who in ("board", "simulator") for name in self.compared]
        try:
            if folder is not None:
                Path(folder).mkdir(parents=True, exist_ok=True)
            prefix = f"trace-module-{self.module}-"
            with tempfile.NamedTemporaryFile(
                "w", encoding="utf-8", newline="", prefix=prefix, suffix=".csv", dir=folder, delete=False
            ) as stream:
                rows = np.hstack([self.inputs, self.board, self.simulator]).tolist()
                csv.writer(stream, lineterminator="\n").writerows([header, *rows])
        except OSError as error:
            raise InputError(
                f"cannot save the trace in {folder or 'the temporary folder'}: {error}"
            ) from error
        return Path(stream.name)
