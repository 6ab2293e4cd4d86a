"""Fills in the masses and inertias that a URDF file lacks, or gives as placeholders."""

from typing import Any

import numpy as np

_LEAST_MASS, _LEAST_INERTIA = 1e-6, 1e-12
_SMALL_PART = 0.05  # of the robot's size, for a link with no solid


def mend_inertias(spec: Any) -> list[str]:
    """Returns the links whose inertia was estimated. The robot's base must be free already."""
    compiler, links = spec.compiler, spec.bodies[1:]
    compiler.balanceinertia = True
    compiler.boundmass = max(compiler.boundmass, _LEAST_MASS)  # a massless link between two joints is common
    compiler.boundinertia = max(compiler.boundinertia, _LEAST_INERTIA)
    weighed = [link for link in links if link.mass > 0]
    groups = set(map(_rigid_group, weighed))
    unsound = {link.name for link in weighed if not _is_positive(link.fullinertia)}
    for link in links:
        if link.mass <= 0 or link.name in unsound:
            _set_inertia(link, 0.0)
        if link.mass <= 0:  # unless it is fixed to a link with a mass, MuJoCo weighs its solids as water
            link.mass, link.explicitinertial = 0, _rigid_group(link) in groups
            link.ipos = [0, 0, 0] if link.explicitinertial else [np.nan, 0, 0]
    model, estimated = spec.compile(), []
    for link in weighed:
        gyration = np.sqrt(model.body_inertia[link.id].max() / link.mass)
        if link.name in unsound or gyration > model.stat.extent:
            radius = max(
                model.geom_rbound[model.geom_bodyid == link.id], default=_SMALL_PART * model.stat.extent
            )
            _set_inertia(link, link.mass * radius**2 / 4)
            estimated.append(link.name)
    return estimated


def _rigid_group(link: Any) -> str:
    while not link.joints:
        link = link.parent
    return str(link.name)


def _is_positive(inertia: Any) -> bool:
    xx, yy, zz, xy, xz, yz = inertia
    matrix = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
    return bool(np.isfinite(matrix).all() and np.linalg.eigvalsh(matrix).min() > _LEAST_INERTIA / 100)


def _set_inertia(link: Any, inertia: float) -> None:
    link.fullinertia[0], link.inertia = np.nan, [inertia] * 3
