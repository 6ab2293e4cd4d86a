"""What a validation found. docs/guides/hil.md explains each field."""

from dataclasses import dataclass, field
from typing import Literal

from ..link.link import Traffic
from ..link.session import Identity
from .lockstep import Mismatch
from .timing import Times, Timing
from .trace import Trace

CHECKS = ("identity", "image", "vectors", "closed loop", "timing")
Outcome = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class Check:
    name: str
    outcome: Outcome
    detail: str


@dataclass
class Recording:
    """For plots. `trace` leads up to the first mismatch, or else is the first board's first trial."""

    trace: Trace | None = None
    times: dict[str, Times] = field(default_factory=dict)


@dataclass(kw_only=True)
class HilResult:
    """Steps are counted for each board; `mismatches` counts single values."""

    passed: bool = False
    failure: str | None = None
    checks: list[Check] = field(default_factory=list)
    steps: int = 0
    closed_loop_steps: int = 0
    mismatches: int = 0
    first_mismatch: Mismatch | None = None
    trace: str | None = None
    fitness: float | None = None
    simulator_fitness: float | None = None
    controller_hash: str = ""
    modules: int = 0
    board_modules: list[int] = field(default_factory=list)
    emulated_modules: list[int] = field(default_factory=list)
    simulated_modules: int = 0
    emulated: bool = False
    boards: list[Identity] = field(default_factory=list)
    links: list[Traffic] = field(default_factory=list)
    retries: int = 0
    timing: Timing | None = None
    worst_step_us: int | None = None
    not_covered: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.recording = Recording()  # not a field, so that `asdict` gives plain data

    def note(self, name: str, fault: str | None, success: str) -> None:
        self.checks.append(Check(name, "failed" if fault else "passed", fault or success))

    def skip(self, name: str, why: str) -> None:
        self.checks.append(Check(name, "skipped", why))

    def has(self, name: str) -> bool:
        return any(check.name == name for check in self.checks)

    def conclude(self) -> None:
        for name in CHECKS:
            if not self.has(name):
                self.skip(name, "an earlier check failed")
        faults = [check.detail for check in self.checks if check.outcome == "failed"]
        faults.sort(key=lambda fault: fault != str(self.first_mismatch))
        self.failure = "; ".join(faults) or (None if self.steps else "no step was compared")
        self.passed = self.failure is None
