"""Turns MuJoCo's `solref`, `solimp` and `invweight0` into the fields of a `Softness`."""

import copy
from typing import Any

import mujoco
import numpy as np

from .coverage import UncoveredError
from .frames import Array

_MASSES = 0.6, 1.0, 1.6


class Weights:
    """How each 1 / `invweight0` goes with the factor on mass. It is not in proportion, since armature stays."""

    def __init__(self, model: Any) -> None:
        scaled, data, found = copy.copy(model), mujoco.MjData(model), []
        for mass in _MASSES:
            scaled.body_mass[:], scaled.body_inertia[:] = mass * model.body_mass, mass * model.body_inertia
            mujoco.mj_setConst(scaled, data)
            inverses = np.concatenate([scaled.body_invweight0[:, 0], scaled.dof_invweight0])
            found.append(1 / (mass * inverses.clip(mujoco.mjMINVAL)))
        # The curve through three points, in plain arithmetic: a library's solver would round by processor.
        (x0, x1, x2), (y0, y1, y2) = ([1 / (shift + mass) for mass in _MASSES] for shift in (0, 1))
        low, middle, high = found
        determinant = (x0 - x1) * (y2 - y1) - (x2 - x1) * (y0 - y1)
        on_x = ((low - middle) * (y2 - y1) - (high - middle) * (y0 - y1)) / determinant
        on_y = ((high - middle) * (x0 - x1) - (low - middle) * (x2 - x1)) / determinant
        terms = np.column_stack([middle - on_x * x1 - on_y * y1, on_x, on_y])
        self.of_body, self.of_dof = terms[: model.nbody], terms[model.nbody :]


def softness(
    model: Any, owner: str, solref: Array, solimp: Array, margin: float, weight: Array
) -> dict[str, Any]:
    first, last, midpoint = solimp[[0, 1, 3]].clip(mujoco.mjMINIMP, mujoco.mjMAXIMP)
    width, power = solimp[2], max(1, solimp[4])
    if (solref[0] > 0) != (solref[1] > 0):
        raise UncoveredError(f"the solref of mixed signs of {owner}")
    if solref[0] > 0:
        time = max(solref[0], 2 * model.opt.timestep)
        stiffness, damping = 1 / (time * solref[1]) ** 2, 2 / time
    else:
        stiffness, damping = -solref
    rise = last - first
    if not rise or width <= mujoco.mjMINVAL:
        below = above = [(first + last) / 2, 0, 0]
    elif np.isclose(power, 1):
        below = above = [first, rise, 0]
    elif np.isclose(power, 2):
        bend = rise / (1 - midpoint)
        below, above = [first, 0, rise / midpoint], [last - bend, 2 * bend, -bend]
    else:
        raise UncoveredError(f"the solimp power {power:g} of {owner}")
    return {
        "margin": margin,
        "stiffness": stiffness / last**2,
        "damping": damping / last,
        "per_width": 1 / max(width, mujoco.mjMINVAL),
        "midpoint": midpoint,
        "below": below,
        "above": above,
        "weight": weight,
    }
