"""The frames of a body's animation: the body, and beside it a map of its path and gauges of its motion."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from matplotlib.font_manager import findfont
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ....evolve.tasks.mujoco.snapshot import Observer, Snapshot
from ....evolve.tasks.mujoco.triangles import solids_of
from ....evolve.tasks.mujoco.world import World
from .stage import DARK_TILE, LIGHT_TILE, PATH, SHADOW, Stage, round_length

VIEW, PANEL, MARGIN = (440, 300), 160, 10  # in pixels
MEAN_SECONDS = 1.0  # a gait sways, so the gauges show a mean
COLOURS = 48
PAPER, INK, ASKED = (255, 255, 255), (60, 60, 60), (230, 110, 10)
_LEFT, _WIDTH = VIEW[0] + MARGIN, PANEL - 2 * MARGIN
_MAP_HEIGHT, _GAUGE_HEIGHT = 140, 68


class Gauge(NamedTuple):
    title: str
    achieved: NDArray[np.float64]  # in each frame
    asked: NDArray[np.float64] | None


def body_frames(world: World, moments: Iterable[object]) -> list[Image.Image]:
    """The world moves on as `moments` is read. All frames have one palette, so that no colour flickers."""
    observer, snapshots = Observer(world), list[Snapshot]()
    for _ in moments:
        if snapshots and world.data.time <= snapshots[-1].time:
            break  # it diverged, and MuJoCo went back to the start
        snapshots.append(observer.snapshot())
    stage = Stage(solids_of(world.model, world.root), snapshots, VIEW, observer.has_plane)
    font, gauges = ImageFont.truetype(str(findfont("DejaVu Sans")), 12), gauges_of(snapshots)
    path = np.array([snapshot.trunk[:2] for snapshot in snapshots])

    def picture(frame: int) -> Image.Image:
        whole = Image.new("RGB", (VIEW[0] + PANEL, VIEW[1]), PAPER)
        whole.paste(stage.picture(frame))
        pen = ImageDraw.Draw(whole)
        pen.font = font
        pen.text((MARGIN, MARGIN), f"{snapshots[frame].time - snapshots[0].time:.1f} s", INK)
        pen.text((MARGIN, VIEW[1] - MARGIN), f"grid {stage.spacing:g} m", INK, anchor="ls")
        _draw_map(pen, path, frame, snapshots[frame].heading, stage.spacing)
        for index, gauge in enumerate(gauges):
            _draw_gauge(pen, gauge, frame, 2 * MARGIN + _MAP_HEIGHT + index * _GAUGE_HEIGHT)
        return whole

    palette = _palette([picture(frame) for frame in (0, len(path) // 2, len(path) - 1)])
    return [picture(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in range(len(path))]


def _palette(samples: Sequence[Image.Image]) -> Image.Image:
    """The fixed colours are added, since the quantiser takes two tiles for one."""
    pixels = np.vstack([np.asarray(sample) for sample in samples])
    palette = Image.fromarray(pixels).quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1)
    fixed = chain(LIGHT_TILE, DARK_TILE, SHADOW, PATH, ASKED, PAPER)
    palette.putpalette([*fixed, *(palette.getpalette() or [])])
    return palette


def gauges_of(snapshots: Sequence[Snapshot]) -> list[Gauge]:
    times, places, headings = (
        np.array([getattr(own, key) for own in snapshots]) for key in ("time", "trunk", "heading")
    )
    x, y, _ = np.diff(places, axis=0, prepend=places[:1]).T
    # A body that pitches over in its plane faces backwards at once, which is no turn.
    totals = np.cumsum(x * np.cos(headings) + y * np.sin(headings)), np.unwrap(headings, period=np.pi)
    begins, ends = ((times + side * MEAN_SECONDS / 2).clip(times[0], times[-1]) for side in (-1, 1))
    speed, turn = (
        (np.interp(ends, times, total) - np.interp(begins, times, total)) / np.maximum(ends - begins, 1e-9)
        for total in totals
    )
    asked = np.array([own.command for own in snapshots]).T if snapshots[0].command else (None, None)
    return [Gauge("speed, m/s", speed, asked[0]), Gauge("turn, rad/s", turn, asked[1])]


def _draw_map(
    pen: ImageDraw.ImageDraw, path: NDArray[np.float64], frame: int, heading: float, least: float
) -> None:
    """From above, with x to the right."""
    span = max(float(np.ptp(path, axis=0).max()), least)
    scale, bar = 0.7 * _MAP_HEIGHT / span, round_length(span / 5)
    middle = (path.min(axis=0) + path.max(axis=0)) / 2
    points = (path - middle) * [scale, -scale] + [_LEFT + _WIDTH / 2, MARGIN + 0.45 * _MAP_HEIGHT]
    bottom = MARGIN + _MAP_HEIGHT
    pen.rectangle((_LEFT, MARGIN, _LEFT + _WIDTH, bottom), outline=SHADOW)
    pen.line((_LEFT + 6, bottom - 9, _LEFT + 6 + bar * scale, bottom - 9), INK)
    pen.text((_LEFT + 11 + bar * scale, bottom - 9), f"{bar:g} m", INK, anchor="lm")
    pen.line(points[: frame + 1].ravel().tolist(), PATH)
    tips = np.exp(-1j * (heading + np.array([0, 2.4, -2.4]))) * [8, 6, 6]
    pen.polygon((points[frame] + np.column_stack([tips.real, tips.imag])).ravel().tolist(), INK)


def _draw_gauge(pen: ImageDraw.ImageDraw, gauge: Gauge, frame: int, top: int) -> None:
    greatest = max(0.01, *np.abs(gauge.achieved), *np.abs([] if gauge.asked is None else gauge.asked))
    zero, scale = _LEFT + _WIDTH / 2, _WIDTH / 2 / greatest
    begin, end = sorted((zero, zero + scale * gauge.achieved[frame]))
    pen.text((_LEFT, top), gauge.title, INK)
    pen.rectangle((_LEFT, top + 19, _LEFT + _WIDTH, top + 27), outline=SHADOW)
    pen.rectangle((begin, top + 19, end, top + 27), PATH)
    rows = [("achieved", gauge.achieved, PATH)]
    if gauge.asked is not None:
        mark = zero + scale * gauge.asked[frame]
        pen.rectangle((mark - 1, top + 16, mark + 1, top + 30), ASKED)
        rows.insert(0, ("asked", gauge.asked, ASKED))
    for row, (label, values, colour) in enumerate(rows):
        pen.text((_LEFT, top + 32 + 14 * row), label, colour)
        pen.text((_LEFT + _WIDTH, top + 32 + 14 * row), f"{values[frame]:+z.2f}", colour, anchor="ra")
