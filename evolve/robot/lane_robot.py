"""A MuJoCo body as the fast engine runs it."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .locomotion import Rules
from .reality import Reality
from .task import Body
lazy from ..dynamics.tables import Tables


@dataclass(frozen=True, kw_only=True)
class LaneRobot(Body):
    """Its params are factors on friction, mass and strength."""

    stands_on_a_floor: ClassVar[bool] = True

    tables: Tables = field(repr=False, compare=False)
    rules: Rules = field(repr=False, compare=False)
    substeps: int
    commands: int  # how many of the sensors they are
    start: NDArray[np.float64] = field(repr=False, compare=False)  # the kept rows, then the readings
    tally: NDArray[np.float64] = field(repr=False, compare=False)  # as it is at the start
    controls: NDArray[np.intp] = field(repr=False, compare=False)  # each actuator's place in `ctrl`
    push_axes: NDArray[np.float64] = field(repr=False, compare=False)  # as (degree of freedom, x or y)
    push: float = 0.0
    slope: float = 0.0

    def under(self, reality: Reality) -> Self:
        return replace(self, push=reality.push, slope=reality.slope)
