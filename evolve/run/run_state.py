"""What a run has done and found so far, as plain data for its checkpoint."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class RunState:
    evaluations: int = 0
    module_steps: int = 0
    non_finite: int = 0
    seconds: float = 0.0
    fitness: float | None = None
    solved: bool = False
    champion: Any = None
    challenged_epoch: int = -1  # of a random task: the last genome sent to the selection trials
    challenged_fitness: float = 0.0
    records: list[tuple[int, float]] = field(default_factory=list)  # each new best: evaluation, fitness
    # Of a run that selects in rounds; see `judging.py`.
    latest: Any = None  # the best genome of the last batch
    round_began: int = 0  # at this many evaluations
    contender: Any = None  # the best of the rounds since the last judgement
    contender_fitness: float | None = None
    judged_at: int = 0  # evaluations
    judgements: int = 0  # since the start, or the last disagreement
    disagreements: int = 0  # in a row
    parted: str | None = None  # how the fast engine and MuJoCo parted ways

    def __post_init__(self) -> None:
        self.records = [(evaluation, fitness) for evaluation, fitness in self.records]  # JSON has only lists
