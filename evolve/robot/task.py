"""The task interface: a simulated robot, described by what one module does."""

import sysconfig
import traceback
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from matplotlib.axes import Axes

from ...circuit.channels import Channel, Interface
from ...circuit.controller import MAX_PERIOD
from ...common.errors import EvoflashError, InputError
from ...common.schema import Options
from .lint import USE_THE_KEY
from .reality import Reality

MAX_MODULES = 64
MAX_STEPS = 10**7
MAX_FIELDS = 200  # of a state or of the params; the time to compile grows with their square
_PACKAGE = Path(__file__).parents[2]


@dataclass(frozen=True, kw_only=True)
class Body:
    """The channels and the episodes of a chain of like modules."""

    sensors: Sequence[Channel]
    actuators: Sequence[Channel]
    messages: Sequence[Channel] = ()  # what a module sends to each neighbour
    modules: int = 1
    period: float  # seconds a step
    steps: int
    trials: int = 1  # episodes in one evaluation
    random: bool = False  # whether keys are fresh random numbers; otherwise they are 0, 1, 2...
    params: tuple[float, ...] = ()
    notes: Mapping[str, str] = field(default=frozendict(), compare=False)  # on channels, for exported code
    consecutive_keys: bool = False  # whether random keys count on from the first of a batch
    stands_on_a_floor: ClassVar[bool] = False  # so that it can be pushed, and its floor can slope

    @property
    def most_episodes(self) -> int:
        """That may run side by side, where each takes much memory."""
        return MAX_MODULES

    def under(self, reality: Reality) -> Self:
        """The robot with those disturbances that its own simulator must apply."""
        for key in ("push", "slope"):
            if getattr(reality, key):
                raise InputError(
                    f"reality.{key} needs a MuJoCo body on a floor; for this task, use vary_start or vary_params"
                )
        return self

    def __post_init__(self) -> None:
        for name, most in (("modules", MAX_MODULES), ("steps", MAX_STEPS), ("trials", 10_000)):
            if not isinstance(value := getattr(self, name), int | np.integer) or not 1 <= value <= most:
                raise InputError(f"a robot's {name} must be a whole number from 1 to {most:,}, not {value!r}")
        if not 0 < self.period <= MAX_PERIOD:
            raise InputError(
                f"a robot's period must be above 0 and at most {MAX_PERIOD} s, not {self.period!r}"
            )
        if self.params != () and not (
            isinstance(self.params, tuple)
            and hasattr(self.params, "_fields")
            and all(isinstance(v, Real) for v in self.params)
        ):
            raise InputError(
                f"a robot's params must be a NamedTuple of numbers, such as Params(), not {self.params!r:.80}"
            )
        if len(self.params) > MAX_FIELDS:
            raise InputError(f"a robot has at most {MAX_FIELDS} params, not {len(self.params):,}")
        for name in ("sensors", "actuators", "messages"):
            channels = getattr(self, name)
            if not (isinstance(channels, Sequence) and all(isinstance(own, Channel) for own in channels)):
                raise InputError(
                    f'a robot\'s {name} must be a list of channels, such as [analog("x", -1, 1)]'
                )
        if not (self.sensors and self.actuators):
            raise InputError("a robot needs at least one sensor and one actuator")
        try:
            Interface.of(self.sensors, self.actuators, self.messages).check()
        except ValueError as error:
            raise InputError(str(error)) from error


@dataclass(frozen=True, kw_only=True)
class Robot(Body):
    """A robot whose functions are ordinary Python about one module, which the engine compiles.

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

    reset: Callable[..., Any]
    sense: Callable[..., Any]
    step: Callable[..., Any]
    broken: Callable[..., Any] | None = None


class Simulation(Protocol):
    """One episode at a time of the whole robot, in a simulator of its own. It is reused."""

    def reset(self, key: int, params: Any) -> None:
        """All that follows must depend only on these arguments and on the actuators."""

    def sense(self) -> ArrayLike:
        """As (module, sensor), in physical units."""

    def step(self, actuators: NDArray[np.float64]) -> tuple[float, bool]:
        """From (module, actuator) in physical units, to the reward and whether the episode is over."""

    def states(self) -> Sequence[Any]:
        """What `Task.draw` gets."""


@dataclass(frozen=True, kw_only=True)
class SimulatedRobot(Body):
    """A robot that runs in another simulator, called from plain Python."""

    simulation: Callable[[], Simulation]


Scorer = Callable[[Body], NDArray[np.float64]]


class Task(Options):
    """The fields of a subclass are the keys of an experiment's `[task]` table."""

    # What a message tells the author of a task that is unrepeatable, or whose sensor has too wide a range.
    seed_advice: ClassVar[str] = f"keep what changes in the state, and {USE_THE_KEY}"
    range_advice: ClassVar[str] = "narrow its range, or round it in sense if the real sensor is that coarse"

    @classmethod
    def form_for(cls, table: Mapping[str, Any]) -> type[Task]:
        """The class that reads this `[task]` table, where one name has several forms."""
        return cls

    @abstractmethod
    def robot(self) -> Body: ...

    def recommended(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """`[controller]` and `[search]` settings that suit this task, for an experiment that names no family."""
        return {}, {}

    def recommended_reality(self) -> dict[str, Any]:
        """`[reality]` settings that suit this task. The user's keys win."""
        return {}

    def solved(self, fitness: float, score: Scorer) -> bool:
        """Whether a controller of this fitness ends the run. `score` tests it on any robot, trial by trial."""
        return False

    def draw(self, axes: Axes, states: Sequence[Any]) -> None:
        """Draws one frame of an animation from the modules' states."""
        raise NotImplementedError


def describe_exception(error: BaseException) -> str:
    """One line about an exception in a task, with the deepest place that is the user's own."""
    ours = [str(_PACKAGE / folder) for folder in ("circuit", "common", "evolve")]
    libraries = ("<", *ours, *(sysconfig.get_path(kind) for kind in ("stdlib", "purelib")))
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(libraries)]
    where = f" at {frames[-1].filename}, line {frames[-1].lineno}" if frames else ""
    return f"{type(error).__name__}{where}: {' '.join(str(error).split()):.300}"


class blaming:
    """Turns an exception in the code of a task, a family or a search into an error that names its place.

    It is a class, as `suppress` is, since a generator would cost a noticeable share of a short batch.
    """

    def __init__(self, culprit: str) -> None:
        self._culprit = culprit

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, EvoflashError):
            raise InputError(f"the {self._culprit} raised {describe_exception(error)}") from error
