"""Makes the robot of a central controller from a model: its channels, its resting pose and its rules."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import mujoco
import numpy as np

from ....circuit.channels import COMMAND, PAUSE, Channel
from ....common.errors import InputError
from ...robot.channels import analog
from ...robot.locomotion import Rules
from .actuators import actuator_name, control_range, control_unit, moved_joints, resting_control
from .anatomy import colliding_pairs, floor_plane, keyframe_of, posed, substeps_in, touched_geoms, trunk_of
from .central import CentralRig, penetrating
from .doubts import doubts_about
from .feedback import chosen_sensors, fit_sensors, sensor_channels
from .probe import require_a_scorable_body
from .source import add_floor_if_none, compile_spec, load_spec, say_once
from .world import MujocoRobot, Params

SERVO_FRAME = 0.02  # seconds between a hobby servo's pulses
SETTLING_SECONDS, MOST_SETTLINGS = 0.5, 5
FALLEN_SHARE = 0.5  # of the height at rest


class Mission(NamedTuple):
    """The task's keys, as far as they shape the robot."""

    goal: str
    top_speed: float
    top_turn: float
    seconds: float
    period: float | None
    feedback: Sequence[str] | None
    sensors: Sequence[str]
    min_height: float | None
    keyframe: str | None


def central_robot(path: Path, mission: Mission) -> MujocoRobot:
    spec = load_spec(path)
    add_floor_if_none(spec)
    model = compile_spec(spec, str(path))
    driven = list(
        dict.fromkeys(joint for own in range(model.nactuator) for joint in moved_joints(model, own))
    )
    if not driven:
        raise InputError(
            f"{path} has no actuator that moves a joint; add one for each servo, such as "
            '<actuator><position joint="knee" kp="2"/></actuator>'
        )
    trunk = trunk_of(model, driven)
    if fit_sensors(spec, model, trunk, driven, mission.feedback):
        model = compile_spec(spec, str(path))
    timestep, keyframe = model.opt.timestep, keyframe_of(model, mission.keyframe)
    period = mission.period or round(max(1, round(SERVO_FRAME / timestep)) * timestep, 12)
    start, actuators = posed(model, keyframe), range(model.nactuator)
    rest = np.array([resting_control(model, start, own) for own in actuators])
    outputs = [
        analog(
            actuator_name(model, own), *control_range(model, own), control_unit(model, own), safe=rest[own]
        )
        for own in actuators
    ]
    sensors = chosen_sensors(model, trunk, mission.feedback, mission.sensors)
    readings = [channel for sensor in sensors for channel in sensor_channels(model, sensor)]
    commands = _commands(mission) if mission.goal == "steer" else [] if readings else [_pause()]
    pairs, settled = colliding_pairs(model, trunk), _settled(model, keyframe, rest, trunk)
    leaning = penetrating(start, pairs)
    pairs[leaning[:, 0], leaning[:, 1]] = pairs[leaning[:, 1], leaning[:, 0]] = False
    steps = max(1, round(mission.seconds / period))
    normal, level, least_height = _least_height(model, settled, trunk, mission.min_height)
    axes = start.xmat[trunk].reshape(3, 3)
    if mission.goal != "forward" and abs(axes[2, 0]) > math.sqrt(0.5):
        raise InputError(
            f"the x axis of {model.body(trunk).name or 'the trunk'} points up or down, so it has no heading; "
            "wrap it in a body whose x points forward"
        )
    ranges = [own.scale * (own.high - own.low) for own in outputs]
    tops = mission.top_speed, mission.top_turn
    robot = MujocoRobot(
        sensors=_distinct([*commands, *readings]),
        actuators=_distinct(outputs),
        period=period,
        steps=steps,
        random=True,
        consecutive_keys=True,
        params=Params(),
        simulation=CentralRig(
            model=model,
            root=trunk,
            keyframe=keyframe,
            substeps=substeps_in(period, model),
            min_height=mission.min_height,
            actuators=np.array([actuators], np.intp),
            rules=Rules(mission.goal, period, steps, *tops, least_height, axes[2].tolist(), normal, ranges),
            floor_level=level,
            commands=len(commands),
            sensors=sensors,
            rest=rest,
            hits=pairs,
            leaning=tuple(leaning[:1].ravel().tolist()),
        ),
    )
    require_a_scorable_body(robot.rig)
    for doubt in doubts_about(cast(CentralRig, robot.rig), settled):
        say_once(f"note: {path}: {doubt}")
    return robot


def _commands(mission: Mission) -> list[Channel]:
    return [
        analog("command_speed", -mission.top_speed, mission.top_speed, "m/s", group=COMMAND),
        analog("command_turn", -mission.top_turn, mission.top_turn, "rad/s", group=COMMAND),
    ]


def _pause() -> Channel:
    """A controller needs an input, and a blind one that is not steered has no other."""
    return Channel(name=PAUSE, range=(0, 1), group=COMMAND)


def _distinct(channels: Sequence[Channel]) -> list[Channel]:
    """A joint, a tendon and an actuator may all have one name."""
    named: dict[str, Channel] = {}
    for channel in channels:
        name = channel.name
        while name in named:
            name += "_"
        named[name] = channel.model_copy(update={"name": name})
    return list(named.values())


def _settled(model: Any, keyframe: int | None, rest: Any, trunk: int) -> Any:
    """A robot that is written high above its floor gets the time to land."""
    data = posed(model, keyframe)
    data.ctrl[model.actuator_ctrladr] = rest
    for _ in range(MOST_SETTLINGS):
        mujoco.mj_step(model, data, math.ceil(SETTLING_SECONDS / model.opt.timestep))
        if touched_geoms(model, data, trunk).size:
            break
    return data


def _least_height(
    model: Any, settled: Any, trunk: int, asked: float | None
) -> tuple[list[float], float, float]:
    """The floor's normal and level, and how low the centre of mass may get. Uneven ground has no such default."""
    if (floor := floor_plane(model, settled, trunk)) is None:
        return [0.0, 0.0, 1.0], 0.0, -math.inf if asked is None else asked
    normal, level = floor
    standing = normal @ settled.subtree_com[model.body_rootid[trunk]] - level
    return normal.tolist(), level, level + (FALLEN_SHARE * standing if asked is None else asked)
