"""Refuses every model that the kernel would not simulate as MuJoCo does.

The lists name what is allowed, so a field that a later MuJoCo adds is refused as soon as a model sets it.
"""

from typing import Any

import mujoco
import numpy as np

# The fields that the tables read, that MuJoCo derives from those, or that cannot change the motion.
_ALLOWED_FIELDS = {
    "body": """bvhadr bvhnum conaffinity contype dofadr dofnum geomadr geomnum inertia invweight0 ipos iquat jntadr
        jntnum margin mass parentid pos quat rootid sameframe simple subtreemass treeid user weldid""",
    "jnt": """actfrclimited actfrcrange actuatorid axis bodyid dofadr group limited margin pos qposadr range solimp
        solref stiffness type user""",
    "dof": """M0 Madr armature bodyid damping frictionloss invweight0 jntid length parentid simplenum solimp solref
        treeid""",
    "geom": """aabb bodyid castshadow conaffinity condim contype dataid fluid friction gap group margin matid pos
        priority quat rbound rgba sameframe size solimp solmix solref type user""",
    "pair": "dim friction gap geom1 geom2 margin signature solimp solref solreffriction",
    "actuator": """acc0 actearly actlimited actrange armature biasprm biastype cranklength ctrladr ctrllimited ctrlnum
        ctrlrange ctrlspec damping dynprm dyntype forcelimited forcerange gainprm gaintype gear group length0
        lengthrange outadr outnum trnid trntype user""",
}
_WORDS = {"mocapid": "mocap", "plasticadr": "springyield", "historyadr": "history"}
_ALLOWED_OPTIONS = """ccd_iterations ccd_tolerance disableflags enableflags fricmix gravity impratio integrator
    iterations jacobian ls_iterations ls_tolerance magnetic noslip_tolerance o_friction o_margin o_solimp o_solref
    sdf_initpoints sdf_iterations sleep_tolerance solmix solver timestep tolerance wind"""
_FEWEST_ITERATIONS = 4  # the engine always solves to the end, and a gait can depend on the difference
_ALLOWED_FLAGS = "WARMSTART FILTERPARENT MIDPHASE EULERDAMP AUTORESET NATIVECCD ISLAND ENERGY FWDINV"
_ALLOWED_INTEGRATORS = "EULER IMPLICITFAST RK4"
_ALLOWED_IN_ACTUATORS = {
    "trntype": (mujoco.mjtTrn, "transmission", "JOINT JOINTINPARENT"),
    "dyntype": (mujoco.mjtDyn, "dynamics", "NONE"),
    "gaintype": (mujoco.mjtGain, "gain", "FIXED AFFINE"),
    "biastype": (mujoco.mjtBias, "bias", "NONE AFFINE"),
}


class UncoveredError(Exception):
    """Names a feature and its element, as in "the tendon 'coupling'"."""


def named(model: Any, kind: str, index: int) -> str:
    name = mujoco.mj_id2name(model, getattr(mujoco.mjtObj, f"mjOBJ_{kind.upper()}"), int(index))
    return f"the {kind} {name!r}" if name else f"{kind} number {index}"


def word_for(member: Any) -> str:
    """As MJCF spells a member of one of MuJoCo's enumerations."""
    return str(member.name).partition("_")[2].lower()


def check(model: Any, root: int) -> None:
    """Shapes and sensors are checked as they are entered, since only those in use matter."""
    for kind, count in (("tendon", model.ntendon), ("equality", model.neq), ("flex", model.nflex)):
        if count:
            raise UncoveredError(named(model, kind, 0))
    if model.nplugin:
        raise UncoveredError(named(model, "plugin", 0))
    _check_options(model.opt)
    _check_actuators(model)
    _check_joints(model, root)
    _check_fields(model)


def _is_among(member: Any, allowed: str) -> bool:
    return word_for(member).upper() in allowed.split()


def _check_options(option: Any) -> None:
    integrator, default = mujoco.mjtIntegrator(option.integrator), mujoco.MjOption()
    if not _is_among(integrator, _ALLOWED_INTEGRATORS):
        raise UncoveredError(f"the {word_for(integrator)} integrator")
    for kind, flags in (
        (mujoco.mjtDisableBit, option.disableflags),
        (mujoco.mjtEnableBit, option.enableflags),
    ):
        for flag in (kind(1 << bit) for bit in range(flags.bit_length()) if flags >> bit & 1):
            if not _is_among(flag, _ALLOWED_FLAGS):
                raise UncoveredError(f"the flag {word_for(flag)!r}")
    if option.iterations < _FEWEST_ITERATIONS:
        raise UncoveredError(f'a contact solver that is cut short by iterations="{option.iterations}"')
    for name in dir(option):
        is_unknown = not name.startswith("_") and name not in _ALLOWED_OPTIONS.split()
        if is_unknown and not np.array_equal(getattr(option, name), getattr(default, name)):
            raise UncoveredError(
                "the elliptic cone of friction" if name == "cone" else f"the option {name!r}"
            )


def _check_actuators(model: Any) -> None:
    for field, (kind, what, allowed) in _ALLOWED_IN_ACTUATORS.items():
        for actuator, value in enumerate(getattr(model, f"actuator_{field}").tolist()):
            if not _is_among(kind(value), allowed):
                raise UncoveredError(
                    f"the {word_for(kind(value))} {what} of {named(model, 'actuator', actuator)}"
                )


def _check_joints(model: Any, root: int) -> None:
    for joint in range(model.njnt):
        name, kind = named(model, "joint", joint), word_for(mujoco.mjtJoint(model.jnt_type[joint]))
        if model.body_rootid[model.jnt_bodyid[joint]] != root:
            raise UncoveredError(f"{name}, which moves something other than the robot")
        if kind == "ball":
            raise UncoveredError(f"{name}, which is a ball joint")
        if model.jnt_limited[joint] and np.ptp(model.jnt_range[joint]) < 2 * model.jnt_margin[joint]:
            raise UncoveredError(f"the margins of {name}, which overlap")
        if kind == "free":
            _check_free_joint(model, joint, name)


def _check_free_joint(model: Any, joint: int, name: str) -> None:
    dofs = model.dof_jntid == joint
    if (
        model.jnt_stiffness[joint]
        or model.dof_frictionloss[dofs].any()
        or joint in model.actuator_trnid[:, 0]
    ):
        raise UncoveredError(f"the spring, friction or actuator of {name}, which is free")
    if np.ptp(model.dof_damping[dofs]) or np.ptp(model.dof_armature[dofs]):
        raise UncoveredError(f"the damping or armature of {name}, which differs by direction")
    if model.njnt == 1 and model.opt.integrator == int(mujoco.mjtIntegrator.mjINT_IMPLICITFAST):
        raise UncoveredError(f"the implicitfast integrator on a body that has only {name}")


def _check_fields(model: Any) -> None:
    """Any other field must be unset: 0, or -1 if it is an index."""
    for attribute in dir(model):
        family, _, field = attribute.partition("_")
        if family in _ALLOWED_FIELDS and field and field not in _ALLOWED_FIELDS[family].split():
            is_index = field.endswith(("id", "adr", "plugin"))
            for index, *_ in np.argwhere(getattr(model, attribute) != (-1 if is_index else 0)):
                kind = "joint" if family in ("jnt", "dof") else family
                element = named(model, kind, model.dof_jntid[index] if family == "dof" else index)
                raise UncoveredError(f"the {_WORDS.get(field, field)} of {element}")
