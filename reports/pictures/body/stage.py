"""A body on a floor with a grid, seen by a camera that follows it."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter1d

from ....evolve.tasks.mujoco.snapshot import Snapshot
from ....evolve.tasks.mujoco.triangles import Points, Solid
from .raster import painted

LIGHT_TILE, DARK_TILE, SHADOW, PATH = (244, 242, 238), (228, 225, 219), (192, 189, 184), (31, 119, 180)
AZIMUTH = math.radians(25)  # from the side, towards the front
ELEVATIONS = math.radians(40), math.radians(18)  # for a flat body, and for one as high as it is wide
SUN = np.array([0.3, 0.2])  # where a shadow falls, for each metre of height
FILLED = 0.92  # of the frame's width or height, at the body's greatest reach
STEADYING = 8  # frames over which the camera's way is smoothed
FINENESS = 2  # pixels are painted this much finer, and then averaged
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
_OUTLINE_POINTS = 200  # of a solid; enough to tell where it reaches


class _Cast:
    """Solids that are painted as one mesh."""

    def __init__(self, solids: Sequence[Solid]) -> None:
        self.solids = solids
        starts = accumulate((len(solid.points) for solid in solids), initial=0)
        shifted = (solid.triangles + start for solid, start in zip(solids, starts, strict=False))
        self.triangles = np.vstack([np.zeros((0, 3), np.intp), *shifted])
        colours = [40 + 200 * solid.colour for solid in solids]  # black and white would show no shading
        self.colours = np.repeat(colours, [len(solid.triangles) for solid in solids], axis=0)


class Stage:
    """The view is parallel, so one scale and one grid hold all over the picture."""

    def __init__(
        self, solids: Sequence[Solid], snapshots: Sequence[Snapshot], size: tuple[int, int], has_plane: bool
    ) -> None:
        self._snapshots, self._size = snapshots, np.array(size)
        coarse = [_coarse(solid) for solid in solids if solid.is_robot]
        outlines = np.array([_placed(coarse, snapshot) for snapshot in snapshots])
        self._floor = 0.0 if has_plane else float(outlines[..., 2].min())
        _, width, height = np.ptp(outlines[0], axis=0)
        self._view = _view(float(np.interp(height / max(width, 1e-9), (0.3, 1.0), ELEVATIONS)))
        seen = np.hstack([outlines, self._shadow(outlines)]) @ self._view[:, :2]
        low, high = seen.min(axis=1), seen.max(axis=1)
        self._centres = _steadied((low + high) / 2)
        reach = np.maximum(high - self._centres, self._centres - low).max(axis=0)
        self.scale = float(FILLED * (self._size / 2 / reach).min())  # pixels a metre
        self.spacing = round_length(min(size) / self.scale / 5)  # of the grid, in metres
        self._path = np.array([[*snapshot.trunk[:2], self._floor] for snapshot in snapshots])
        # Scenery that stays under the feet is the floor, which has its own look.
        lowest = self._floor + self.spacing / 20
        others = (solid for solid in solids if not solid.is_robot)
        self._scenery = _Cast([own for own in others if _placed([own], snapshots[0])[:, 2].max() > lowest])
        self._robot = _Cast([solid for solid in solids if solid.is_robot])

    def project(self, points: ArrayLike, frame: int) -> Points:
        """In pixels: to the right, down, and towards the viewer."""
        shift = self._size / 2 - self._centres[frame] * self.scale
        return np.asarray(np.matmul(points, self._view * self.scale) + np.append(shift, 0))

    def picture(self, frame: int) -> Image.Image:
        """The robot is painted last, so that no wall hides it."""
        picture = Image.new("RGB", tuple(self._size), LIGHT_TILE)
        pen = ImageDraw.Draw(picture)
        for tile in self.project(self._dark_tiles(frame), frame):
            pen.polygon(tile[:, :2].ravel().tolist(), DARK_TILE)
        # The floor moves in every frame, and with smooth edges would take most of a GIF.
        picture = picture.convert("RGBA").resize(tuple(FINENESS * self._size), Image.Resampling.NEAREST)
        casts = [cast for cast in (self._scenery, self._robot) if cast.solids]
        places = [_placed(cast.solids, self._snapshots[frame]) for cast in casts]
        for cast, points in zip(casts, places, strict=True):
            shadow = FINENESS * self.project(self._shadow(points), frame)
            picture = painted(picture, shadow, cast.triangles, SHADOW, lit=False)
        path = FINENESS * self.project(self._path[: frame + 1], frame)
        ImageDraw.Draw(picture).line(path[:, :2].ravel().tolist(), PATH, 3)
        for cast, points in zip(casts, places, strict=True):
            picture = painted(
                picture, FINENESS * self.project(points, frame), cast.triangles, cast.colours, lit=True
            )
        return picture.convert("RGB").reduce(FINENESS)

    def _shadow(self, points: Points) -> Points:
        return np.asarray(points + (points[..., 2:] - self._floor) * [*SUN, -1])

    def _dark_tiles(self, frame: int) -> Points:
        """Those in view, as (tile, corner, axis)."""
        corners = self._centres[frame] + (_SQUARE - 0.5) * self._size / self.scale
        ground = (
            (corners - self._floor * self._view[2, :2]) @ np.linalg.inv(self._view[:2, :2]) / self.spacing
        )
        xs, ys = (range(math.floor(own.min()), math.ceil(own.max())) for own in ground.T)
        tiles = np.reshape([(x, y) for x in xs for y in ys if (x + y) % 2], (-1, 1, 2))
        return np.asarray(np.insert((tiles + _SQUARE) * self.spacing, 2, self._floor, axis=2))


def round_length(least: float) -> float:
    """The next that begins with 1, 2 or 5."""
    return float(min(step * 10.0 ** math.ceil(math.log10(least / step)) for step in (1, 2, 5)))


def _view(elevation: float) -> NDArray[np.float64]:
    """Its columns point to the picture's right, down it, and towards the viewer."""
    right = np.array([math.cos(AZIMUTH), math.sin(AZIMUTH), 0])
    towards = np.array([right[1] * math.cos(elevation), -right[0] * math.cos(elevation), math.sin(elevation)])
    return np.column_stack([right, np.cross(right, towards), towards])


def _steadied(way: Points) -> Points:
    """The way goes on past its ends, or the camera would lag there."""
    spare = 4 * STEADYING
    longer = np.pad(way, [(spare, spare), (0, 0)], "reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(longer, STEADYING, axis=0)[spare:-spare])


def _coarse(solid: Solid) -> Solid:
    return solid._replace(points=solid.points[:: math.ceil(len(solid.points) / _OUTLINE_POINTS)])


def _placed(solids: Sequence[Solid], snapshot: Snapshot) -> Points:
    return np.vstack([own.points @ snapshot.turns[own.geom].T + snapshot.places[own.geom] for own in solids])
