"""The footfall diagram: which parts of a body touch the ground, and when."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure

from ....evolve.tasks.mujoco.snapshot import Observer
from ....evolve.tasks.mujoco.world import World
from ..encoding import literal_text, short

MOST_ROWS = 40


def footfall_figure(world: World, steps: Iterable[object], period: float) -> Figure | None:
    """The world moves on as `steps` is read. None if nothing ever touches the ground."""
    observer, contacts, commands = Observer(world), [], []
    for _ in steps:
        contacts.append(observer.on_the_ground())
        commands.append(world.command)
    parts: dict[str, set[int]] = defaultdict(set)
    for geom in sorted(set().union(*contacts)):
        parts[observer.part_name(geom)].add(geom)
    if not parts:
        return None
    is_down = {name: np.array([bool(geoms & own) for own in contacts]) for name, geoms in parts.items()}
    busiest = sorted(is_down, key=lambda name: -is_down[name].sum())[:MOST_ROWS]
    names = [name for name in is_down if name in busiest]
    with literal_text():
        figure = Figure(figsize=(9, 1.1 + 0.24 * len(names)), layout="constrained")
        axes = figure.add_subplot(
            xlim=(0, len(contacts) * period), ylim=(len(names) - 0.5, -0.5), xlabel="seconds"
        )
        for row, name in enumerate(names):
            spans = period * np.flatnonzero(np.diff(is_down[name], prepend=False, append=False)).reshape(
                -1, 2
            )
            axes.broken_barh([(begin, end - begin) for begin, end in spans], (row - 0.35, 0.7), linewidth=0)
        axes.set_yticks(range(len(names)), map(short, names), fontsize=9)
        shares = axes.secondary_yaxis("right")
        shares.set_yticks(range(len(names)), [f"{is_down[name].mean():.0%}" for name in names], fontsize=9)
        for step, (before, command) in enumerate(pairwise([None, *commands])):
            if command and command != before:
                axes.axvline(step * period, color="C1", linewidth=1)
                label = "{:+z.2f} m/s, {:+z.2f} rad/s".format(*command)
                axes.text(step * period, -0.55, label, color="C1", fontsize=9, va="bottom")
    return figure
