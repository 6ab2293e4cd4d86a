"""The part of the table that describes the integrator."""

from typing import Any

import mujoco


def integrator_fields(model: Any) -> dict[str, Any]:
    option = model.opt
    is_implicit = option.integrator == int(mujoco.mjtIntegrator.mjINT_IMPLICITFAST)
    is_euler = option.integrator == int(mujoco.mjtIntegrator.mjINT_EULER)
    damps = is_euler and not option.disableflags & int(mujoco.mjtDisableBit.mjDSBL_EULERDAMP)
    return {
        "timestep": option.timestep,
        "is_euler": is_euler or is_implicit,
        "implicit_joints": option.timestep * (is_implicit or damps),
        "implicit_actuators": option.timestep * is_implicit,
        "is_damped": is_implicit or (damps and (model.dof_damping.any() or model.actuator_damping.any())),
    }


def stages_of(model: Any) -> list[dict[str, Any]]:
    step, has_four = model.opt.timestep, model.opt.integrator == int(mujoco.mjtIntegrator.mjINT_RK4)
    stages = [(1 / 6, 0, step / 2), (1 / 3, 0, step / 2), (1 / 3, 0, step), (1 / 6, step, 0)]
    return [
        {"number": number, "weight": weight, "on_sum": on_sum, "on_newest": on_newest}
        for number, (weight, on_sum, on_newest) in enumerate(stages if has_four else stages[:1])
    ]
