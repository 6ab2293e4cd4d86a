"""The tasks, families and searches that an experiment can name. Each is imported only when chosen."""

import importlib
from typing import Any

from ...common.errors import InputError
from ...common.files import suggest

TASKS = {
    "coupled-pendulums": "tasks.pendulums:CoupledPendulums",
    "double-pole": "tasks.double_pole.task:DoublePole",
    "multi-double-pole": "tasks.double_pole.two_carts:MultiDoublePole",
    "t-maze": "tasks.t_maze:TMaze",
    "visual-discrimination": "tasks.visual_discrimination:VisualDiscrimination",
    "foraging": "tasks.foraging:Foraging",
    "caterpillar": "tasks.mujoco.caterpillar:Caterpillar",
    "mujoco": "tasks.mujoco.tasks:MujocoFile",
    "gymnasium": "tasks.gymnasium.task:Gymnasium",
}
FAMILIES = {
    "mlp": "families.mlp:Mlp",
    "ahhs": "families.ahhs:Ahhs",
    "honn": "families.honn:Honn",
    "c-mlp": "families.c_mlp:CMlp",
    "c-mlp-wp": "families.c_mlp:CMlpWithPatterns",
    "c-honn": "families.c_honn:CHonn",
    "c-honn-wp": "families.c_honn:CHonnWithPatterns",
    "esn": "families.esn:Esn",
    "rnn": "families.rnn:Rnn",
    "cpg": "families.cpg:Cpg",
    "mirror": "families.mirror:Mirror",
    "dxnn": "families.dxnn:Dxnn",
    "neat": "families.neat:Neat",
    "hyperneat": "families.hyperneat:HyperNeat",
}
ALGORITHMS = {
    "cma-es": "search.cma_es:CmaEs",
    "sep-cma-es": "search.cma_es:SepCmaEs",
    "natural-es": "search.natural_es:NaturalEs",
    "neat": "search.neat:NeatSearch",
    "hormone-ga": "search.hormone_ga:HormoneGa",
    "memetic": "search.memetic:Memetic",
    "genetic": "search.genetic:Genetic",
    "hill-climb": "search.hill_climb:HillClimb",
}


def look_up(entries: dict[str, str], name: object, key: str) -> tuple[str, Any]:
    """The entry's proper name and its class. `key` says where the user wrote the name."""
    if name is None:
        raise InputError(f"{key} is missing; choose from {', '.join(entries)}")
    proper = str(name).strip().lower()
    if proper not in entries:
        raise InputError(f"{key}: {name!r} is unknown; {suggest(proper, entries)}")
    module, class_name = entries[proper].split(":")
    return proper, getattr(importlib.import_module(f"..{module}", __package__), class_name)
