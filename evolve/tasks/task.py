"""The task interface: a simulated robot, described by what one module does."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...validation import Options
from ..circuit.channels import Channel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_MODULES = 64


@dataclass(frozen=True, kw_only=True)
class Robot:
    """A chain of like modules. Its functions are ordinary Python, which the engine compiles.

    A module's state `s` and the parameters `p` are NamedTuples of floats; a field of the state may also
    be a flat float array of fixed length, to be changed in place. `left` and `right` are the
    neighbours' states; at an end of the chain that is the module's own state. Sensors and actuators
    are in physical units, in the order of their channels.

        reset(index, count, key, p) -> s         key tells the trial: see `maths.uniform`
        sense(s, left, right, p) -> sensors
        step(s, left, right, actuators, p) -> s, reward, done
        broken(s, left, right, p) -> bool        optional; sees the new states

    An episode ends after `steps`, or once any module is done or broken. Its score is the sum of all
    rewards, less those of a step that broke the robot.
    """

    sensors: Sequence[Channel]
    actuators: Sequence[Channel]
    messages: Sequence[Channel] = ()  # what a module sends to each neighbour
    modules: int = 1
    period: float  # seconds a step
    steps: int
    trials: int = 1  # episodes in one evaluation
    random: bool = False  # whether keys are fresh random numbers; otherwise they are 0, 1, 2...
    params: tuple[float, ...] = ()
    reset: Callable[..., Any]
    sense: Callable[..., Any]
    step: Callable[..., Any]
    broken: Callable[..., Any] | None = None


Scorer = Callable[[Robot], NDArray[np.float64]]


class Task(Options):
    """The fields of a subclass are the keys of an experiment's `[task]` table."""

    @abstractmethod
    def robot(self) -> Robot: ...

    def recommended(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """`[controller]` and `[search]` settings that suit this task, for an experiment that names no family."""
        return {}, {}

    def solved(self, fitness: float, score: Scorer) -> bool:
        """Whether a controller of this fitness ends the run. `score` tests it on any robot, trial by trial."""
        return False

    def draw(self, axes: "Axes", states: Sequence[Any]) -> None:
        """Draws one frame of an animation from the modules' states."""
        raise NotImplementedError
