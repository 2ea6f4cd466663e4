"""A slice unrolled along the skull: a table of angle against depth, in which a crescent is a band."""

import numpy as np

from sparsight.ct.head import Head, Plane
from sparsight.filters import gaussian_matrix

ANGLES = 128
DEPTHS = 32
"""One column a mm. The last holds everything deeper."""

DEPTH_MM = np.arange(DEPTHS, dtype=np.float32)
NEAR_SKULL = np.exp(-((DEPTH_MM / 25) ** 4))
"""Fades a table out with depth, where its cells no longer follow the skull."""


def angle_rows(head: Head) -> np.ndarray:
    """Each pixel's row in the table, counted from the patient's left towards the back."""
    turns = np.arctan2(*head.back_and_left_mm) / (2 * np.pi)
    return np.floor(turns * ANGLES).astype(np.int16) % ANGLES


class Unrolled:
    """Which cell of the table each pixel of a slice falls in."""

    def __init__(self, plane: Plane, angles: np.ndarray) -> None:
        self.cells = angles * DEPTHS + (plane.depth_mm - 0.5).clip(0, DEPTHS - 1).astype(np.int16)
        self._weight = plane.tissue * plane.inside
        self._totals = self._sums(self._weight)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        sums = np.bincount(self.cells.ravel(), values.ravel(), ANGLES * DEPTHS).astype(np.float32)
        return sums.reshape(ANGLES, DEPTHS) @ gaussian_matrix(DEPTHS, 0.4).T

    def means(self, values: np.ndarray, *widths: float) -> list[np.ndarray]:
        """A table of the mean of `values` for each width, in rows, of smoothing along the skull."""
        sums = self._sums(values * self._weight)
        along = (gaussian_matrix(ANGLES, width, circular=True) for width in widths)
        return [each @ sums / (each @ self._totals + 0.01) for each in along]

    def look_up(self, rows: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """The row of `by_cell` for each pixel."""
        return rows.take(self.cells.ravel()[pixels], axis=0)


def by_cell(tables: list[np.ndarray]) -> np.ndarray:
    """Tables, or columns of one value an angle, faded with depth, as a row for each cell."""
    faded = np.empty((len(tables), ANGLES, DEPTHS), np.float32)
    for out, table in zip(faded, tables, strict=True):
        np.multiply(table, NEAR_SKULL, out=out)
    return faded.reshape(len(tables), -1).T.copy()


def deeper(table: np.ndarray, mm: int) -> np.ndarray:
    """The table as seen `mm` further from the skull."""
    return table.take(np.arange(mm, DEPTHS + mm), axis=1, mode="clip")


def greatest_beyond(table: np.ndarray) -> np.ndarray:
    """The greatest value at each depth or deeper."""
    return np.maximum.accumulate(table[:, ::-1], axis=1)[:, ::-1]
