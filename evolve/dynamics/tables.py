"""Describes a MuJoCo model to the kernel, so that nothing is compiled for a body."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.jit.tracing.records import Gathered, Record, TableWriter
from .kernel.layout import Branch, Chain, Link, Model, Quantity, Sensor, Stage
from .kernel.workspace import ChainState, Common, Contact, LinkState
from .model.coverage import UncoveredError as UncoveredError, check
from .model.drives import actuators_of, joint_fields
from .model.frames import Tree
from .model.geoms import Geoms
from .model.impedance import Weights
from .model.integrator import integrator_fields, stages_of
from .model.readings import of_sensor, on_body


class Rows(NamedTuple):
    """The first row of each, in a workspace of `total` rows where `work[row * 16 + lane]` is a value."""

    total: int
    kept: int  # the rows before this are all that a lane carries between calls; unnamed ones start at 0
    qpos: int
    qvel: int
    ctrl: int
    friction: int  # factors on the model's own values
    mass: int
    strength: int
    gravity: int
    position: int  # from here on, the outputs
    orientation: int
    centre: int
    readings: int
    hit: int
    diverged: int


class Tables(NamedTuple):
    ints: NDArray[np.int32]
    reals: NDArray[np.float32]
    rows: Rows


def tables_of(
    model: Any,
    *,
    root: int,
    sensors: Sequence[int],
    pairs: NDArray[np.intp],
    gain_follows_strength: Sequence[bool],
) -> Tables:
    """`root` is the trunk, `sensors` fill the readings, and `pairs` of the robot's geoms are watched for hits."""
    tree_root = int(model.body_rootid[root])
    check(model, tree_root)
    return _Writer(Tree(model, tree_root), sensors, gain_follows_strength).finish(root, pairs)


class _Writer:
    def __init__(self, tree: Tree, sensors: Sequence[int], gain_follows_strength: Sequence[bool]) -> None:
        self._tree, self._sensors, self._follows = tree, sensors, gain_follows_strength
        self._model = model = tree.model
        self._table, self._scratch, self._weights = TableWriter(Model), 0, Weights(model)
        self._states = [self._reserve(LinkState) for _ in tree.parts]
        self._geoms = Geoms(tree, self._table, self._states, self._weights)
        # In the order of the fields of `Factors` and `Summary`.
        sizes = {
            "qpos": model.nq,
            "qvel": model.nv,
            "ctrl": model.nu,
            "friction": 1,
            "mass": 1,
            "strength": 1,
        }
        sizes |= {"gravity": 3, "accelerations": len(tree.parts) - 1, "recalls": len(self._geoms.touching)}
        sizes |= {"position": 3, "orientation": 4, "centre": 3, "hit": 1, "diverged": 1}
        sizes |= {"readings": model.sensor_dim[list(sensors)].sum(), "scratch": 0}
        self._row = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))

    def _reserve(self, kind: type[Record], count: int = 1) -> int:
        self._scratch += count * kind.size()
        return self._scratch - count * kind.size()

    def finish(self, trunk: int, pairs: NDArray[np.intp]) -> Tables:
        model, tree, row, floor = self._model, self._tree, self._row, self._geoms.floor
        links = self._add_links()
        base_chain, last_chain = self._add_chains(links)
        ints, reals = self._table.finish(
            **integrator_fields(model),
            stages=self._table.add_all(Stage, stages_of(model)),
            scratch_row=row["scratch"],
            impratio=model.opt.impratio,
            floor_position=floor.position,
            floor_rotation=floor.matrix.T,
            to_floor=floor.inverse().orientation,
            is_free=tree.is_free,
            base=links[0],
            base_chain=base_chain,
            base_pose=row["qpos"],
            base_motion=row["qvel"],
            links=(links[0], links[-1]),
            joints=(links[1], links[-1]),
            chains=(base_chain + Chain.size(), last_chain),
            per_mass=1 / model.body_subtreemass[tree.root],
            sensors=self._add_sensors(trunk, links),
            watched=self._geoms.watched(pairs, self._reserve),
            factors=row["friction"],
            summary=row["centre"],
            common=self._reserve(Common),
            contacts=self._reserve(Contact, self._geoms.most_contacts),
        )
        if len(ints) > Gathered.MOST_PLACES:
            raise UncoveredError("meshes with so many corners")
        public = {name: row[name] for name in Rows._fields if name in row}
        return Tables(ints, reals, Rows(total=row["scratch"] + self._scratch, kept=row["position"], **public))

    def _add_links(self) -> range:
        """Gives the place of each, and then their end."""
        parts = self._tree.parts
        links = [self._link(index) for index in range(len(parts))]
        start = self._table.next_place
        places = range(start, start + Link.size() * len(links) + 1, Link.size())
        for link, part in zip(links, parts, strict=True):
            link["parent"] = places[part.parent]
        self._table.add_all(Link, links)
        return places

    def _link(self, index: int) -> dict[str, Any]:
        model, tree, row, part = self._model, self._tree, self._row, self._tree.parts[index]
        frame = (tree.parts[part.parent].frame if index else self._geoms.floor).inverse() @ part.frame
        link: dict[str, Any] = defaultdict(int, actuators=(0, 0))  # a fixed base has no joint
        link |= frame.fields() | tree.inertia(part) | {"offset": frame.position, "position": 0}
        link |= {
            "state": self._states[index],
            "floor_pairs": self._geoms.floor_pairs(part.bodies, row["recalls"]),
        }
        if part.joint is not None:
            link |= joint_fields(model, part.joint, self._table, self._weights) | {
                "position": row["qpos"] + model.jnt_qposadr[part.joint],
                "speed": row["qvel"] + model.jnt_dofadr[part.joint],
                "acceleration": row["accelerations"] + index - 1,
                "actuators": actuators_of(model, part.joint, self._table, row["ctrl"], self._follows),
            }
        return link

    def _add_chains(self, links: range) -> tuple[int, int]:
        tree, chains = self._tree, self._tree.chains()
        states = {link: state for chain in chains for state in [self._reserve(ChainState)] for link in chain}
        records = [
            {
                "state": states[chain.start],
                "parent": states[tree.parts[chain.start].parent],
                "links": (links[chain.start], links[chain.stop]),
                "branches": self._table.add_all(
                    Branch, [{"state": states[own]} for own in tree.children(chain[-1])]
                ),
            }
            for chain in chains
        ]
        return self._table.add_all(Chain, records)

    def _add_sensors(self, trunk: int, links: range) -> tuple[int, int]:
        tree, row, last = self._tree, self._row, len(stages_of(self._model)) - 1
        records = [
            on_body(tree, Quantity.POSITION, trunk) | {"output": row["position"], "stage": last},
            on_body(tree, Quantity.ORIENTATION, trunk) | {"output": row["orientation"], "stage": last},
        ]
        output = row["readings"]
        for sensor in self._sensors:
            records.append(of_sensor(tree, sensor, row["qpos"], row["qvel"]) | {"output": output, "stage": 0})
            output += self._model.sensor_dim[sensor]
        return self._table.add_all(Sensor, [record | {"link": links[record["link"]]} for record in records])
