"""Makes the fast engine's copy of a body, which stands in for MuJoCo while a controller trains."""

from dataclasses import fields

import numpy as np

from ...dynamics.tables import UncoveredError, tables_of
from ...robot.lane_robot import LaneRobot
from ...robot.task import Body
from .anatomy import geom_name, push_axes
from .central import CentralRig
from .strength import gain_follows_strength
from .world import MujocoRobot, Params


def stand_in(robot: MujocoRobot, rig: CentralRig) -> LaneRobot | str:
    """Or the feature that the engine lacks."""
    model = rig.model
    if rig.leaning:
        return "contact between " + " and ".join(geom_name(model, geom) for geom in rig.leaning)
    try:
        tables = tables_of(
            model,
            root=rig.root,
            sensors=rig.sensors,
            pairs=np.argwhere(np.triu(rig.hits)),
            gain_follows_strength=[gain_follows_strength(model, own) for own in range(model.nactuator)],
        )
    except UncoveredError as feature:
        return str(feature)
    world, rows = rig(), tables.rows
    world.rest(0, Params())
    data, kept = world.data, np.zeros(rows.kept)
    for first, values in (
        (rows.qpos, data.qpos),
        (rows.qvel, data.qvel),
        (rows.ctrl, data.ctrl),
        (rows.gravity, model.opt.gravity),
    ):
        kept[first : first + len(values)] = values
    return LaneRobot(
        **{own.name: getattr(robot, own.name) for own in fields(Body)},
        tables=tables,
        rules=rig.rules,
        substeps=rig.substeps,
        commands=rig.commands,
        start=np.append(kept, data.sensordata[rig.readings]),
        tally=world.tally,
        controls=rig.controls[0],
        push_axes=push_axes(model, rig.root),
    )
