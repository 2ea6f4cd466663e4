"""Carry labels between grids by position."""

import numpy as np
from scipy import ndimage as ndi

from sparsight.ct.grid import SAME_PLACE_MM, Grid


def regrid(labels: np.ndarray, source: Grid, target: Grid) -> np.ndarray:
    """Give each voxel of `target` the label of the nearest voxel of `source`, or 0 outside it."""
    if source.coincides(target):
        return labels
    moved = np.zeros(target.shape, labels.dtype)
    to_source = np.linalg.inv(np.column_stack([source.normal, source.row_step, source.column_step]))
    steps = to_source @ np.column_stack([target.row_step, target.column_step])
    faces = np.nan_to_num(source.faces_mm - source.heights_mm[0], nan=0.0)
    faces[[0, -1]] += -SAME_PLACE_MM, SAME_PLACE_MM
    corners = (source.origins - source.origins[0]) @ to_source.T
    parallel = np.abs(steps[0]).max() * max(target.shape[1:]) < SAME_PLACE_MM
    for z, origin in enumerate(target.origins):
        start = to_source @ (origin - source.origins[0])
        height = start[0] if parallel else start[0] + np.tensordot(steps[0], np.indices(target.shape[1:]), 1)
        crossed = np.searchsorted(faces, height) - 1
        for k in np.unique(crossed):
            if 0 <= k < len(labels) and labels[k].any():
                plane = _sample(labels[k], steps[1:], (start - corners[k])[1:], target.shape[1:])
                np.copyto(moved[z], plane, where=crossed == k)
    return moved


def _sample(plane: np.ndarray, matrix: np.ndarray, offset: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    if max(abs(matrix[0, 1]), abs(matrix[1, 0])) > 1e-9:
        return ndi.affine_transform(plane, matrix, offset, shape, order=0, mode="grid-constant")
    return nearest(plane, *(offset[axis] + matrix[axis, axis] * np.arange(shape[axis]) for axis in (0, 1)))


def nearest(plane: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The pixels nearest to where these rows and columns cross, or 0 outside the plane."""
    rows, columns = (np.floor(each + 1.5).astype(int) for each in (rows, columns))
    return np.pad(plane, 1).take(rows, 0, mode="clip").take(columns, 1, mode="clip")


def enclosing_box(grid: Grid) -> Grid:
    """An evenly spaced, untilted grid around `grid`, fine enough for labels to come back unchanged."""
    gaps = np.diff(grid.heights_mm)
    if np.ptp(gaps) < SAME_PLACE_MM:
        heights = np.linspace(grid.heights_mm[0], grid.heights_mm[-1], grid.shape[0])
    else:
        count = int(np.ptp(grid.faces_mm) / min(0.9 * gaps.min(), 1.0)) + 1
        faces = np.linspace(grid.faces_mm[0], grid.faces_mm[-1], count + 1)
        heights = (faces[:-1] + faces[1:]) / 2
    in_plane = np.column_stack([grid.row_step, grid.column_step])
    shifts = (grid.origins - grid.origins[0]) @ np.linalg.pinv(in_plane).T
    # A slice shifted by exactly half a pixel would round one way going out and another coming back.
    nudges = np.linspace(0, 0.02, 21)
    from_half = np.abs((shifts - nudges[:, None, None]) % 1 - 0.5).min(axis=1)
    nudge = nudges[from_half.clip(max=1e-3).argmax(axis=0)]
    whole = np.round(shifts - nudge).astype(int)
    rows, columns = grid.shape[1:] + np.ptp(whole, axis=0)
    corner = grid.origins[0] + in_plane @ (whole.min(axis=0) + nudge)
    origins = corner + np.outer(heights - grid.heights_mm[0], grid.normal)
    return Grid((len(heights), int(rows), int(columns)), origins, grid.row_step, grid.column_step)
