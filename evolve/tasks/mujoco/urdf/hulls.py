"""Keeps of each mesh only what can collide. A model from CAD shrinks to a small share of its size."""

from typing import Any

import mujoco
import numpy as np


def reduce_to_hulls(spec: Any) -> None:
    reader = mujoco.MjSpec()
    for mesh in spec.meshes:
        shell = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # which also takes a mesh with holes
        reader.add_mesh(name=mesh.name, file=mesh.file, scale=mesh.scale, inertia=shell)
        reader.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name)
    model = reader.compile()
    for index, mesh in enumerate(spec.meshes):
        graph = model.mesh_graph[model.mesh_graphadr[index] :]
        corners = graph[2 + graph[0] :][: graph[0]]  # after two counts, and an address for each corner
        centred = model.mesh_vert[model.mesh_vertadr[index] + corners]
        axes = np.zeros(9)
        mujoco.mju_quat2Mat(axes, model.mesh_quat[index])
        mesh.file, mesh.scale = "", [1, 1, 1]
        mesh.uservert = (model.mesh_pos[index] + centred @ axes.reshape(3, 3).T).ravel()
