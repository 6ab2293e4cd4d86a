"""What every MuJoCo robot shares: its model with a trial's variations, its start, its slope and its pushes."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self, cast

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...robot.reality import Reality
from ...robot.surroundings import push, sloped
from ...robot.task import SimulatedRobot
from .anatomy import push_axes
from .source import silence_warnings
from .strength import set_strength

MEMORY_FOR_COPIES = 1 << 27  # each episode has its own copy of the model, with all of its meshes


class Params(NamedTuple):
    """Factors on the model's own values."""

    friction: float = 1.0
    mass: float = 1.0
    strength: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Rig(ABC):
    """Opens simulations."""

    model: Any = field(repr=False, compare=False)
    root: int  # the trunk's body
    keyframe: int | None
    substeps: int
    min_height: float | None
    actuators: NDArray[np.intp] = field(repr=False, compare=False)  # as (module, channel)
    push: float = 0.0
    slope: float = 0.0
    scales_only_forcerange: bool = False  # as evoflash 0.2.0 did

    @abstractmethod
    def __call__(self) -> World: ...

    def height_of(self, point: NDArray[np.float64]) -> float:
        """As `min_height` counts it."""
        return float(point[2])

    @property
    def controls(self) -> NDArray[np.intp]:
        """Where each actuator's first input lies in `ctrl`."""
        return np.asarray(self.model.actuator_ctrladr[self.actuators], np.intp)


@dataclass(frozen=True, kw_only=True)
class MujocoRobot(SimulatedRobot):
    stands_on_a_floor: ClassVar[bool] = True

    @property
    def rig(self) -> Rig:
        return cast(Rig, self.simulation)

    @property
    def most_episodes(self) -> int:
        return max(1, MEMORY_FOR_COPIES // int(self.rig.model.nbuffer))

    def under(self, reality: Reality) -> Self:
        return replace(self, simulation=replace(self.rig, push=reality.push, slope=reality.slope))


class World(ABC):
    command: tuple[float, float] | None = None  # speed and turn rate, if the body is steered

    def __init__(self, rig: Rig) -> None:
        silence_warnings()  # `_advance` notices what matters
        self._rig, self._params, self._controls = rig, Params(), rig.controls
        self.model, self.root, self.actuators = copy.copy(rig.model), rig.root, rig.actuators
        self.data = mujoco.MjData(self.model)
        self.centre, self._ctrl = self.data.subtree_com[self.model.body_rootid[self.root]], self.data.ctrl
        self._warnings, self._push_axes = self.data.warning.number, push_axes(rig.model, rig.root)

    def reset(self, key: int, params: Params) -> None:
        rig, self._key, self._steps = self._rig, key, 0
        if params != self._params:
            self._scale(params)
        if rig.slope:
            x, y, z = rig.model.opt.gravity
            self.model.opt.gravity[:] = sloped(x, y, z, rig.slope, key)
        if rig.keyframe is None:
            mujoco.mj_resetData(self.model, self.data)
        else:
            mujoco.mj_resetDataKeyframe(self.model, self.data, rig.keyframe)

    @abstractmethod
    def sense(self) -> ArrayLike: ...

    @abstractmethod
    def step(self, actuators: NDArray[np.float64]) -> tuple[float, bool]: ...

    def states(self) -> Sequence[Self]:
        """Pictures and meters read what they need from the world itself."""
        return [self]

    def _advance(self, actuators: NDArray[np.float64]) -> bool:
        """False if it diverged or dropped contacts, so that no score can be trusted."""
        rig = self._rig
        if rig.push:
            period = rig.substeps * self.model.opt.timestep
            self.data.qvel += self._push_axes @ push(rig.push, self._key, self._steps, period)
        self._ctrl[self._controls] = actuators
        mujoco.mj_step(self.model, self.data, rig.substeps)
        self._steps += 1
        return not np.count_nonzero(self._warnings)

    def _scale(self, params: Params) -> None:
        for factor, names in (
            (params.friction, ["geom_friction", "pair_friction"]),
            (params.mass, ["body_mass", "body_inertia"]),
        ):
            for name in names:
                getattr(self.model, name)[:] = factor * getattr(self._rig.model, name)
        self.model.actuator_forcerange[:] = params.strength * self._rig.model.actuator_forcerange
        if not self._rig.scales_only_forcerange:
            set_strength(self.model, self._rig.model, params.strength)
        mujoco.mj_setConst(self.model, self.data)
        self._params = params
