"""A workspace of the fast engine, with its rows by name."""

import numpy as np

from evoflash.common.jit.compile import aligned_zeros, compile_native
from evoflash.common.jit.vectors import LANES
from evoflash.evolve.dynamics.step import advance
from evoflash.evolve.dynamics.tables import tables_of


class Lanes:
    """Each named part has a row for each lane, as MuJoCo's arrays would."""

    def __init__(self, model, pairs=(), follows=None, trunk=1):
        self.tables = tables_of(
            model,
            root=trunk,
            sensors=range(model.nsensor),
            pairs=np.array(pairs, np.intp).reshape(-1, 2),
            gain_follows_strength=[True] * model.nactuator if follows is None else follows,
        )
        self.rows = rows = self.tables.rows
        self.work = aligned_zeros(rows.total * LANES, np.float32).reshape(-1, LANES)
        sizes = {"qpos": model.nq, "qvel": model.nv, "ctrl": model.nu, "readings": model.nsensordata}
        for name, size in (sizes | {"gravity": 3, "position": 3, "orientation": 4, "centre": 3}).items():
            setattr(self, name, self.work[getattr(rows, name) :][:size].T)
        for name in ("friction", "mass", "strength", "hit", "diverged"):
            setattr(self, name, self.work[getattr(rows, name)])
        self.qpos[:], self.gravity[:] = model.qpos0, model.opt.gravity
        self.friction[:] = self.mass[:] = self.strength[:] = 1
        self._bind = compile_native(advance).bind_some(
            ints=self.tables.ints, reals=self.tables.reals, work=self.work
        )

    def advance(self, substeps=1):
        return self._bind(substeps=substeps)()

    def load(self, states):
        """Takes a `MjData` for each lane."""
        for name in ("qpos", "qvel", "ctrl"):
            getattr(self, name)[:] = [getattr(data, name) for data in states]
