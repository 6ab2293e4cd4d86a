"""The part of the table that describes sensors."""

from typing import Any

import mujoco
import numpy as np

from ..kernel.layout import Quantity
from .coverage import UncoveredError, named, word_for
from .frames import WORLD, Frame, Tree

_SENSOR, _OBJECT = mujoco.mjtSensor, mujoco.mjtObj
_AXES = [int(_SENSOR.mjSENS_FRAMEXAXIS), int(_SENSOR.mjSENS_FRAMEYAXIS), int(_SENSOR.mjSENS_FRAMEZAXIS)]
_QUANTITIES = {
    int(_SENSOR.mjSENS_JOINTPOS): Quantity.SCALAR,
    int(_SENSOR.mjSENS_JOINTVEL): Quantity.SCALAR,
    int(_SENSOR.mjSENS_GYRO): Quantity.SPIN,
    int(_SENSOR.mjSENS_ACCELEROMETER): Quantity.ACCELERATION,
    int(_SENSOR.mjSENS_FRAMEQUAT): Quantity.ORIENTATION,
    int(_SENSOR.mjSENS_FRAMEPOS): Quantity.POSITION,
    **dict.fromkeys(_AXES, Quantity.AXIS),
}


def on_body(tree: Tree, quantity: Quantity, body: int, local: Frame = WORLD) -> dict[str, Any]:
    """The fields of a `Sensor` but for its output, with its link as an index."""
    frame = tree.on_link(body, local).fields()
    return frame | {
        "quantity": quantity,
        "link": tree.part_of[body],
        "source": 0,
        "axis": np.zeros(3),
        "cutoff": np.inf,
    }


def of_sensor(tree: Tree, sensor: int, qpos: int, qvel: int) -> dict[str, Any]:
    model, name = tree.model, named(tree.model, "sensor", sensor)
    kind, target = int(model.sensor_type[sensor]), int(model.sensor_objid[sensor])
    if kind not in _QUANTITIES:
        raise UncoveredError(f"{name}, of the kind {word_for(_SENSOR(kind))}")
    if model.sensor_refid[sensor] >= 0:
        raise UncoveredError(f"the reference frame of {name}")
    if model.sensor_delay[sensor] or model.sensor_interval[sensor, 0] or model.sensor_history[sensor, 0]:
        raise UncoveredError(f"the delay or interval of {name}")
    quantity = _QUANTITIES[kind]
    if quantity is Quantity.SCALAR:
        is_position = kind == int(_SENSOR.mjSENS_JOINTPOS)
        source = qpos + model.jnt_qposadr[target] if is_position else qvel + model.jnt_dofadr[target]
        fields = on_body(tree, quantity, tree.root) | {"source": source}
    else:
        body, local = _mount(model, int(model.sensor_objtype[sensor]), target)
        if body not in tree.part_of:
            raise UncoveredError(f"{name}, which is on no site, geom or body of the robot")
        fields = on_body(tree, quantity, body, local)
    if quantity is Quantity.AXIS:
        fields["axis"] = fields["rotation"][_AXES.index(kind)]
    elif quantity is not Quantity.ORIENTATION:
        fields["cutoff"] = model.sensor_cutoff[sensor] or np.inf
    return fields


def _mount(model: Any, kind: int, index: int) -> tuple[int, Frame]:
    match _OBJECT(kind):
        case _OBJECT.mjOBJ_SITE:
            return model.site_bodyid[index], Frame(model.site_pos[index], model.site_quat[index])
        case _OBJECT.mjOBJ_GEOM:
            return model.geom_bodyid[index], Frame(model.geom_pos[index], model.geom_quat[index])
        case _OBJECT.mjOBJ_BODY:
            return index, Frame(model.body_ipos[index], model.body_iquat[index])
        case _OBJECT.mjOBJ_XBODY:
            return index, WORLD
    return 0, WORLD
