"""Turns a Gymnasium environment's spaces into channels, and its episodes into a simulation."""

import importlib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Discrete
from numpy.typing import ArrayLike, NDArray

from ....circuit.channels import MAX_CHANNELS, Channel
from ....common.errors import EvoflashError, InputError
from ....common.files import suggest
from ...robot.channels import analog
from ...robot.task import SimulatedRobot, describe_exception

Ranges = dict[str, list[float]]
STEPS_WITHOUT_A_LIMIT = 1000
PERIOD_WITHOUT_A_CLOCK = 0.02
MEASURED_STEPS = 5000
HEADROOM = 1.5  # a good controller goes where random actions do not
UNBOUNDED = 1e9  # many spaces write the largest float for "no bound"


class Environment:
    def __init__(self, environment: gymnasium.Env[Any, Any]) -> None:
        self._environment = environment
        self._observations, self._actions = environment.observation_space, environment.action_space

    def reset(self, key: int, params: Any) -> None:
        self._observation, _ = self._environment.reset(seed=key)

    def sense(self) -> ArrayLike:
        if isinstance(self._observations, Box):
            return self._observation  # type: ignore[no-any-return]
        return gymnasium.spaces.flatten(self._observations, self._observation)  # type: ignore[return-value]

    def step(self, actuators: NDArray[np.float64]) -> tuple[float, bool]:
        space = self._actions
        if isinstance(space, Discrete):
            action: Any = int(space.start) + int(actuators.argmax())
        else:
            assert isinstance(space, Box)
            values = actuators if space.dtype.kind == "f" else np.rint(actuators)
            action = np.minimum(np.maximum(values.reshape(space.shape), space.low), space.high)
            action = action.astype(space.dtype)
        self._observation, reward, terminated, truncated, _ = self._environment.step(action)
        return float(reward), bool(terminated or truncated)

    def states(self) -> Sequence[Any]:
        return [self._observation]


@dataclass(frozen=True)
class _Maker:
    """Carries the whole specification, since a worker process has not seen the environment registered."""

    name: str
    spec: EnvSpec = field(repr=False, compare=False)

    def __call__(self) -> Environment:
        return Environment(gymnasium.make(self.spec, disable_env_checker=True))


def describe(
    name: str, arguments: Mapping[str, Any], given: Ranges, steps: int | None
) -> tuple[SimulatedRobot, Ranges, float | None]:
    """The robot, the ranges that its spaces do not tell, and the return at which it counts as solved."""
    try:
        spec = _find(name)
        limit = steps or spec.max_episode_steps or STEPS_WITHOUT_A_LIMIT
        with gymnasium.make(spec, max_episode_steps=limit, disable_env_checker=True, **arguments) as made:
            observations = _bounds(made.observation_space, "observation")
            actions = _bounds(made.action_space, "action")
            for channel in sorted(given.keys() - observations.keys() - actions.keys()):
                hint = suggest(channel, [*observations, *actions])
                raise InputError(f"task.ranges: {channel!r} is unknown; {hint}")
            for channel in _unbounded(actions | given, actions):
                raise InputError(f"{name} has unbounded actions; set task.ranges.{channel} = [LOW, HIGH]")
            ranges = _measure(made, _unbounded(observations | given, observations), observations) | given
            assert made.spec is not None
            robot = SimulatedRobot(
                sensors=_channels(observations, ranges),
                actuators=_channels(actions, ranges),
                period=_period(made),
                steps=limit,
                random=True,
                simulation=_Maker(name, made.spec),
            )
    except EvoflashError:
        raise
    except Exception as error:
        raise InputError(f"the environment {name} raised {describe_exception(error)}") from error
    return robot, ranges, None if spec.reward_threshold is None else float(spec.reward_threshold)


def _find(name: str) -> EnvSpec:
    module, _, wanted = name.rpartition(":")
    if module:
        with warnings.catch_warnings():  # the user's module is run afresh at each load
            warnings.filterwarnings("ignore", ".*Overriding environment")
            importlib.import_module(module)
    known = {key.lower(): key for key in gymnasium.registry}
    proper = wanted if wanted in gymnasium.registry else known.get(wanted.lower())
    if proper is None:
        raise InputError(f"task.name: Gymnasium has no {wanted!r}; {suggest(wanted, gymnasium.registry)}")
    return gymnasium.registry[proper]


def _bounds(space: gymnasium.Space[Any], kind: str) -> Ranges:
    """A discrete observation is one channel for each value, and a discrete action one vote for each."""
    if not isinstance(space, Box | Discrete):
        raise InputError(f"the {kind} space is a {type(space).__name__}; only Box and Discrete are supported")
    if (size := gymnasium.spaces.flatdim(space)) > MAX_CHANNELS:
        raise InputError(f"the {kind} space needs {size:,} channels; the limit is {MAX_CHANNELS:,}")
    if isinstance(space, Discrete):
        return {f"{kind}_{index}": [0.0 if kind == "observation" else -1.0, 1.0] for index in range(size)}
    pairs = zip(space.low.astype(float).flat, space.high.astype(float).flat, strict=True)
    return {
        f"{kind}_{index}": [float(low), float(high if high > low else low + 1)]
        for index, (low, high) in enumerate(pairs)
    }


def _unbounded(ranges: Ranges, names: Ranges) -> list[str]:
    return [name for name in names if max(map(abs, ranges[name])) > UNBOUNDED]


def _measure(environment: gymnasium.Env[Any, Any], wanted: list[str], bounds: Ranges) -> Ranges:
    """From random actions, with seeds that are always the same."""
    if not wanted:
        return {}
    environment.action_space.seed(0)
    seen = [np.array(environment.reset(seed=0)[0])]
    while len(seen) < MEASURED_STEPS:
        observation, _, terminated, truncated, _ = environment.step(environment.action_space.sample())
        seen.append(np.array(observation))
        if terminated or truncated:
            seen.append(np.array(environment.reset()[0]))
    columns = dict(zip(bounds, np.array(seen, np.float64).reshape(len(seen), -1).T, strict=True))
    ranges = {}
    for name in wanted:
        low, high = float(columns[name].min()), float(columns[name].max())
        if not np.isfinite([low, high]).all():
            raise InputError(f"{name} was NaN or infinite; set task.ranges.{name} = [LOW, HIGH]")
        middle = 0.0 if low < 0 < high else (low + high) / 2
        reach = HEADROOM * max(high - middle, middle - low) or 1.0
        ranges[name] = [max(middle - reach, bounds[name][0]), min(middle + reach, bounds[name][1])]
    return ranges


def _channels(bounds: Ranges, ranges: Ranges) -> list[Channel]:
    try:
        return [analog(name, low, high) for name in bounds for low, high in [ranges.get(name, bounds[name])]]
    except ValueError as error:
        raise InputError(f"task.ranges: {error}") from error


def _period(environment: gymnasium.Env[Any, Any]) -> float:
    for name in ("dt", "tau"):
        if isinstance(seconds := getattr(environment.unwrapped, name, None), float) and seconds > 0:
            return seconds
    frames = environment.metadata.get("render_fps")
    return 1 / frames if frames else PERIOD_WITHOUT_A_CLOCK
