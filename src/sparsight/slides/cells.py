"""Cells and regions on a slide."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
import shapely

from sparsight.errors import InputError
from sparsight.names import class_key
from sparsight.slides.slide import Slide

DETECTED = "detected"
SUPPLIED = "supplied"

DETECTION_SCORE = "sparsight_score"
"""The feature that our detector gives each cell, by which its cells are known again in any file."""


@dataclass(frozen=True, eq=False)
class Outlines:
    """Closed polygons of any length: cell i has the (x, y) rows ``vertices[starts[i]:starts[i + 1]]``."""

    vertices: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, polygons: Sequence[np.ndarray] | np.ndarray) -> Self:
        if isinstance(polygons, np.ndarray):
            return cls(polygons.reshape(-1, 2), np.arange(len(polygons) + 1) * polygons.shape[1])
        vertices = np.concatenate([np.zeros((0, 2), np.float32), *polygons], dtype=np.float32)
        return cls(vertices, np.cumsum([0, *map(len, polygons)]))

    def __getitem__(self, cell: int) -> np.ndarray:
        return self.vertices[self.starts[cell] : self.starts[cell + 1]]

    def take(self, cells: np.ndarray) -> "Outlines":
        lengths = np.diff(self.starts)[cells]
        starts = np.r_[0, lengths.cumsum()]
        return Outlines(
            self.vertices[np.repeat(self.starts[cells] - starts[:-1], lengths) + np.arange(starts[-1])], starts
        )

    @property
    def following(self) -> np.ndarray:
        """For each vertex, the index of the next around its polygon."""
        following = np.arange(1, len(self.vertices) + 1)
        following[self.starts[1:] - 1] = self.starts[:-1]
        return following

    def centres(self) -> np.ndarray:
        """Each polygon's centre of area, or the mean of its vertices if it has no area."""
        parts = np.array_split(np.arange(len(self.starts) - 1), len(self.starts) // 10_000 + 1)  # to spare memory
        return np.vstack([self.take(part)._centres() for part in parts])

    def _centres(self) -> np.ndarray:
        lengths = np.diff(self.starts)
        cell = np.repeat(np.arange(len(lengths)), lengths)
        means = np.array([np.bincount(cell, axis, len(lengths)) for axis in self.vertices.T]).T / lengths[:, None]
        here = self.vertices - means[cell]
        following = self.following
        cross = here[:, 0] * here[following, 1] - here[:, 1] * here[following, 0]
        moments = np.array([np.bincount(cell, cross * axis, len(lengths)) for axis in (here + here[following]).T]).T
        areas = 3 * np.bincount(cell, cross, len(lengths))[:, None]
        return means + np.divide(moments, areas, out=np.zeros(moments.shape), where=np.abs(areas) > 1e-6)


@dataclass(frozen=True, eq=False)
class Region:
    """A named area. One that is `excluded` is cut out of the others."""

    name: str
    area: shapely.Geometry
    excluded: bool = False


def chosen_area(regions: Sequence[Region], slide: Slide) -> shapely.Geometry:
    """What the regions cover together: the whole slide, if they only exclude."""
    wanted, unwanted = ([shapely.make_valid(r.area) for r in regions if r.excluded == flag] for flag in (False, True))
    area = shapely.union_all(wanted) if wanted else shapely.box(0, 0, slide.width, slide.height)
    return area.difference(shapely.union_all(unwanted)) if unwanted else area


@dataclass(frozen=True, eq=False)
class Cells:
    """Cells, and any regions that came with them.

    Attributes
    ----------
    xy : (n, 2) array
        Centres in full-resolution pixels from the slide's corner, once `on` has placed them.
    features : DataFrame
        Whatever else is known about each cell. A class is in the column ``class``.
    in_microns, from_bounds : bool
        How the file counted, until `on` has placed the cells.
    """

    xy: np.ndarray
    features: pd.DataFrame = field(default_factory=pd.DataFrame)
    outlines: Outlines | None = None
    regions: tuple[Region, ...] = ()
    in_microns: bool = False
    from_bounds: bool = False

    def __len__(self) -> int:
        return len(self.xy)

    @property
    def source(self) -> str:
        """`DETECTED` by Sparsight, or `SUPPLIED` by another program."""
        return DETECTED if DETECTION_SCORE in self.features else SUPPLIED

    def of_classes(self, names: Sequence[str]) -> np.ndarray:
        """Which cells have one of these classes. As in QuPath, "Tumor: Positive" is a kind of "Tumor"."""
        if "class" not in self.features and len(self):
            raise InputError(f"its cells have no classes, so {', '.join(names)} cannot be chosen among them")
        own, keys = self.features.get("class", pd.Series()).fillna(""), [class_key(name) for name in names]
        return own.isin(
            [each for each in own.unique() if {class_key(str(each)), class_key(str(each).split(":")[0])} & {*keys}]
        ).to_numpy()

    def take(self, rows: np.ndarray) -> Self:
        """Some of the cells, by index."""
        features = self.features.iloc[rows].reset_index(drop=True) if len(self.features) else self.features
        return replace(self, xy=self.xy[rows], features=features, outlines=self.outlines and self.outlines.take(rows))

    def within(self, area: shapely.Geometry) -> Self:
        """The cells whose centres lie in `area`."""
        shapely.prepare(area)
        return self.take(np.flatnonzero(shapely.intersects_xy(area, *self.xy.T)))

    def moved(self, gain: float, offset: Sequence[float]) -> Self:
        """With every position p at ``p * gain + offset``."""

        def move(xy: np.ndarray) -> np.ndarray:
            return xy * gain + np.asarray(offset, xy.dtype)

        outlines = self.outlines and Outlines(move(self.outlines.vertices), self.outlines.starts)
        regions = tuple(replace(each, area=shapely.transform(each.area, move)) for each in self.regions)
        return replace(self, xy=move(self.xy), outlines=outlines, regions=regions)

    def on(self, slide: Slide) -> Self:
        """In the slide's own pixels, after checking that they fit it."""
        if self.in_microns and slide.mpp is None:
            raise InputError("is in µm, and the slide has no pixel size: give its mpp")
        gain = 1 / slide.mpp if self.in_microns and slide.mpp else 1
        placed = self.moved(gain, slide.bounds_origin if self.from_bounds else (0, 0))
        outside = ((placed.xy < -2) | (placed.xy > [slide.width + 2, slide.height + 2])).any(axis=1)
        if outside.sum() > 0.01 * len(self):
            raise InputError(f"{outside.sum()} of {len(self)} cells lie outside the slide: is it another slide's file?")
        placed = placed.take(np.flatnonzero(~outside)) if outside.any() else placed
        return replace(placed, in_microns=False, from_bounds=False)
