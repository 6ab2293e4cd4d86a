"""The task interface: a simulated robot, described by what one module does."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...validation import Options
from ..circuit.channels import Channel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_MODULES = 64


@dataclass(frozen=True, kw_only=True)
class Robot:
    """A chain of like modules. Its functions are ordinary Python, which the engine compiles.

    A module's state `s` and the parameters `p` are NamedTuples of floats. `left` and `right` are the
    neighbours' states; at an end of the chain that is the module's own state. Sensors and actuators
    are in physical units, in the order of their channels.

        reset(index, count, key, p) -> s         key seeds the trial's randomness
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
    params: tuple[float, ...] = ()
    reset: Callable[..., Any]
    sense: Callable[..., Any]
    step: Callable[..., Any]
    broken: Callable[..., Any] | None = None


class Task(Options):
    """The fields of a subclass are the keys of an experiment's `[task]` table."""

    @abstractmethod
    def robot(self) -> Robot: ...

    def draw(self, axes: "Axes", states: Sequence[Any]) -> None:
        """Draws one frame of an animation from the modules' states."""
        raise NotImplementedError
