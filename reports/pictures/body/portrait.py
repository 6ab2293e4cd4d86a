"""A body as it starts, with the names of its joints."""

import numpy as np
from matplotlib.figure import Figure

from ....evolve.tasks.mujoco.snapshot import Observer
from ....evolve.tasks.mujoco.triangles import solids_of
from ....evolve.tasks.mujoco.world import World
from ..encoding import literal_text, short
from .stage import Stage

WIDTH, HEIGHT, DPI = 800, 600, 100  # of the view, in pixels
MARGIN, LINE = 170, 17  # for the names, on each side and from one to the next
AXIS, ARROW = 14, 60  # half of a joint's axis, and the arrow that points forward


def portrait(world: World) -> Figure:
    observer = Observer(world)
    joints, snapshot = observer.joints(), observer.snapshot()
    rows = -(-len(joints) // 2)
    height = max(HEIGHT, LINE * (rows + 1))
    stage = Stage(solids_of(world.model, world.root), [snapshot], (WIDTH, height), observer.has_plane)
    figure = Figure(figsize=((WIDTH + 2 * MARGIN) / DPI, height / DPI))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(stage.picture(0))
    axes.set(xlim=(-MARGIN, WIDTH + MARGIN), ylim=(height, 0))
    axes.set_axis_off()
    axes.text(12, height - 12, f"grid {stage.spacing:g} m", color="0.25")
    forward = stage.project([[0, 0, 0], [np.cos(snapshot.heading), np.sin(snapshot.heading), 0]], 0)[:, :2]
    tail = np.array([WIDTH - ARROW - 20, height - ARROW])
    tip = tail + (forward[1] - forward[0]) * ARROW / stage.scale
    axes.annotate("", tuple(tip), tuple(tail), arrowprops={"arrowstyle": "-|>", "color": "0.25"})
    axes.text(WIDTH - 12, height - 12, "forward", color="0.25", ha="right")
    # As (joint, end or middle of its axis, pixel).
    marks = [
        stage.project(own.place + np.outer([-1, 0, 1], own.axis) * AXIS / stage.scale, 0)[:, :2]
        for own in joints
    ]
    left_to_right = sorted(range(len(joints)), key=lambda joint: marks[joint][1, 0])
    for side, x, align in ((left_to_right[:rows], -6, "right"), (left_to_right[rows:], WIDTH + 6, "left")):
        for y in np.linspace(0, height, len(side) + 2)[1:-1]:
            # The line that climbs most leaves all other joints under it, so no two lines cross.
            joint = min(side, key=lambda own: (marks[own][1, 1] - y) / abs(marks[own][1, 0] - x))
            side.remove(joint)
            axes.plot(*np.transpose([(x, y), marks[joint][1]]), color="0.35", linewidth=0.6)
            axes.plot(*marks[joint].T, "o-", color="C3", markevery=[1], markersize=4, linewidth=1.5)
            with literal_text():
                axes.text(x, y, short(joints[joint].name), ha=align, va="center", fontsize=9)
    return figure
