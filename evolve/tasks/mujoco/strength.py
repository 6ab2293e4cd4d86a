"""Makes a model's actuators stronger or weaker, whatever their kind."""

from itertools import product
from typing import Any

import mujoco
import numpy as np

from ....common.errors import InputError

_GAIN, _BIAS, _INPUT = mujoco.mjtGain, mujoco.mjtBias, mujoco.mjtCtrlInput
_ON_A_JOINT, _INTEGRATOR = int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtDyn.mjDYN_INTEGRATOR)
_MOST_STRENGTH = 2  # `vary_params` goes no further
_LIMITS = ("actuator_forcerange", "jnt_actfrcrange", "tendon_actfrcrange")
# For each kind of gain and bias, the parameters that its force is proportional to.
_GAIN_TERMS = {
    int(_GAIN.mjGAIN_FIXED): [0],
    int(_GAIN.mjGAIN_AFFINE): [0, 1, 2],
    int(_GAIN.mjGAIN_MUSCLE): [2, 3],
    int(_GAIN.mjGAIN_DCMOTOR): [4, 5, 6],  # its own controller's
    int(_GAIN.mjGAIN_SO3): [0],
    int(_GAIN.mjGAIN_PID): [0],
}
_BIAS_TERMS = {
    int(_BIAS.mjBIAS_AFFINE): [0, 1, 2],
    int(_BIAS.mjBIAS_MUSCLE): [2, 3],
    int(_BIAS.mjBIAS_SO3): [0, 1, 2],
}


def set_strength(model: Any, original: Any, factor: float) -> None:
    """The gear stays as it is, since it would also move a servo's target."""
    for name in _LIMITS:
        getattr(model, name)[:] = factor * getattr(original, name)
    for actuator in range(original.nactuator):
        if _stalls_at_its_limit(original, actuator):
            continue
        if not _has_gains(original, actuator):
            if factor != 1 and not _is_limited(original, actuator):
                raise InputError(
                    f"reality.vary_params.strength: actuator {original.actuator(actuator).name or actuator!r} "
                    "has no gain that could be scaled, so it needs a forcerange"
                )
            continue
        kind = int(original.actuator_gaintype[actuator])
        gains, biases = _GAIN_TERMS[kind], _BIAS_TERMS.get(int(original.actuator_biastype[actuator]), [])
        model.actuator_gainprm[actuator, gains] = factor * original.actuator_gainprm[actuator, gains]
        model.actuator_biasprm[actuator, biases] = factor * original.actuator_biasprm[actuator, biases]
        if kind == int(_GAIN.mjGAIN_DCMOTOR):  # its torque goes with the inverse of its resistance
            model.actuator_gainprm[actuator, 0] = original.actuator_gainprm[actuator, 0] / max(factor, 1e-9)


def gain_follows_strength(model: Any, actuator: int) -> bool:
    return _has_gains(model, actuator) and not _stalls_at_its_limit(model, actuator)


def _stalls_at_its_limit(model: Any, actuator: int) -> bool:
    """Whether it asks for more than its `forcerange` at every strength. That limit is then its strength."""
    if not (
        model.actuator_forcelimited[actuator]
        and _has_gains(model, actuator)
        and model.actuator_gaintype[actuator] == int(_GAIN.mjGAIN_FIXED)
    ):
        return False
    inputs, lengths = model.actuator_ctrlrange[model.actuator_ctrladr[actuator]], np.zeros(1)
    if model.actuator_dyntype[actuator] == _INTEGRATOR:
        inputs = model.actuator_actrange[actuator]
    if model.actuator_trntype[actuator] == _ON_A_JOINT:
        gear = model.actuator_gear[model.actuator_outadr[actuator], 0]
        lengths = gear * model.jnt_range[model.actuator_trnid[actuator, 0]]
    is_affine = model.actuator_biastype[actuator] == int(_BIAS.mjBIAS_AFFINE)
    gain, (constant, slope) = (
        model.actuator_gainprm[actuator, 0],
        is_affine * model.actuator_biasprm[actuator, :2],
    )
    most = max(abs(gain * given + constant + slope * length) for given, length in product(inputs, lengths))
    return bool(most >= _MOST_STRENGTH * np.abs(model.actuator_forcerange[actuator]).max())


def _has_gains(model: Any, actuator: int) -> bool:
    """A plugin keeps its own, and a feedforward input is a force as it stands."""
    kind, inputs = int(model.actuator_gaintype[actuator]), int(model.actuator_ctrlspec[actuator])
    is_servo = kind in (int(_GAIN.mjGAIN_PID), int(_GAIN.mjGAIN_DCMOTOR))
    is_feedforward = is_servo and inputs == int(_INPUT.mjINPUT_FF)
    return kind in _GAIN_TERMS and model.actuator_plugin[actuator] < 0 and not is_feedforward


def _is_limited(model: Any, actuator: int) -> bool:
    on_a_joint = model.actuator_trntype[actuator] == _ON_A_JOINT
    by_its_joint = on_a_joint and model.jnt_actfrclimited[model.actuator_trnid[actuator, 0]]
    return bool(model.actuator_forcelimited[actuator] or by_its_joint)
