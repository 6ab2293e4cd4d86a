"""Chooses a body's champion, where trials are noisy and MuJoCo is slow.

The population trains in the fast engine. After each round, the search's centre and the best of the last batch
face the selection trials there, and the better of them may become the contender. Now and then MuJoCo judges the
contender, and only that makes a champion. When a judgement falls depends on the count of evaluations alone.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...circuit.circuit import Circuit
from ..robot.task import Body
from .run_state import RunState
from .trials import Evaluator

ROUND = 256  # evaluations
# Evaluations between judgements. They begin short, so that a false engine is found out early.
INTERVALS = (1024, 3072, 8192, 16_384)
PARTING_SHARE, PARTING_GAP, PARTING_ERRORS = 0.2, 0.05, 3  # of the score, in its unit, and in standard errors
PARTING_JUDGEMENTS = 2


class Judge:
    def __init__(self, mujoco: Evaluator, stand_in: Body | None, circuit_of: Callable[..., Circuit]) -> None:
        self._mujoco, self._circuit_of = mujoco, circuit_of
        self.fast = mujoco.on(stand_in) if stand_in else None

    def trainer(self, run: RunState) -> Evaluator:
        return self.fast if self.fast and not run.parted else self._mujoco

    def follow(self, run: RunState, centre: Callable[[], Any]) -> None:
        """After each batch. Genomes are plain data."""
        if run.evaluations - run.round_began >= ROUND:
            self._end_round(run, centre())
            waited = run.evaluations - run.judged_at
            if (
                self.trainer(run) is self._mujoco
                or waited >= INTERVALS[min(run.judgements, len(INTERVALS) - 1)]
            ):
                self._judge(run)

    def conclude(self, run: RunState, centre: Any) -> None:
        """Ends the round, and judges at once."""
        if run.evaluations > run.round_began:
            self._end_round(run, centre)
        self._judge(run)

    def _end_round(self, run: RunState, centre: Any) -> None:
        trainer, run.round_began = self.trainer(run), run.evaluations
        genomes = [own for own in (centre, run.latest) if own is not None]
        scores = trainer.selection_scores(self._circuit_of(*genomes))
        for genome, fitness in zip(genomes, trainer.combine(scores).tolist(), strict=True):
            if fitness > (-math.inf if run.contender_fitness is None else run.contender_fitness):
                run.contender, run.contender_fitness = genome, fitness

    def _judge(self, run: RunState) -> None:
        genome, fitness = run.contender, run.contender_fitness
        if fitness is None:
            return
        run.contender = run.contender_fitness = None
        run.judged_at, run.judgements = run.evaluations, run.judgements + 1
        if (trainer := self.trainer(run)) is not self._mujoco:
            circuit, claimed = self._circuit_of(genome), fitness
            scores = self._mujoco.selection_scores(circuit)
            fitness = float(self._mujoco.combine(scores)[0])
            self._compare(run, claimed, fitness, trainer.selection_scores(circuit)[0] - scores[0])
        if fitness > (-math.inf if run.fitness is None else run.fitness):
            run.fitness, run.champion = fitness, genome
            run.records.append((run.evaluations, fitness))

    def _compare(self, run: RunState, claimed: float, earned: float, gaps: Any) -> None:
        """Only a score that the engine overstates can be lived off."""
        chance = PARTING_ERRORS * np.std(gaps) / math.sqrt(len(gaps)) if math.isfinite(earned) else 0.0
        if claimed - earned <= max(PARTING_SHARE * abs(claimed), PARTING_GAP, chance):
            run.disagreements = 0
            return
        run.disagreements, run.judgements = run.disagreements + 1, 0
        if run.disagreements >= PARTING_JUDGEMENTS:
            scores = f"the fast engine gave {claimed:.3g} where MuJoCo gave {earned:.3g}"
            run.parted = f"after {run.evaluations:,} evaluations {scores}"
