"""How well results agree with labels."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import ndimage as ndi
from scipy.spatial import KDTree
from scipy.stats import rankdata

from sparsight.ct.grid import Grid
from sparsight.ct.resize import bounds

MOST_SURFACE_POINTS = 20_000


def dice(found: np.ndarray, truth: np.ndarray, grid: Grid) -> float:
    """Eq. 20 by volume. NaN if the labels do not hold the class, where only the false volume tells anything."""
    both, either = _ml(found & truth, grid), _ml(found, grid) + _ml(truth, grid)
    return 2 * both / either if truth.any() else np.nan


def _ml(mask: np.ndarray, grid: Grid) -> float:
    return float([np.count_nonzero(plane) for plane in mask] @ np.nan_to_num(grid.voxel_ml, nan=1.0))


def surface_distances(found: np.ndarray, truth: np.ndarray, grid: Grid) -> tuple[float, float]:
    """The mean and the 95th percentile, in mm, of the distances from each surface to the other."""
    if not (found.any() and truth.any()):
        return np.nan, np.nan
    first, second = _surface(found, grid), _surface(truth, grid)
    step = max(1, max(len(first), len(second)) // MOST_SURFACE_POINTS)
    both_ways = (
        KDTree(to, balanced_tree=False).query(start[::step])[0] for start, to in ((first, second), (second, first))
    )
    distances = np.concatenate(list(both_ways))
    return float(distances.mean()), float(np.percentile(distances, 95))


def _surface(mask: np.ndarray, grid: Grid) -> np.ndarray:
    """The LPS positions of the outline on each slice. Counting slices' faces would fill thick ones with surface."""
    rows, columns = bounds(np.asarray(mask.any(axis=0)))
    cropped = mask[:, rows, columns]
    z, row, column = np.nonzero(cropped & ~ndi.binary_erosion(cropped, ndi.generate_binary_structure(2, 1)[None]))
    return (
        grid.origins[z] + np.outer(row + rows.start, grid.row_step) + np.outer(column + columns.start, grid.column_step)
    )


def segmentation_scores(
    found: np.ndarray, truth: np.ndarray, grid: Grid, classes: Mapping[int, str], surfaces: bool = True
) -> pd.DataFrame:
    """A row for each class. Slices without any label are taken to be unlabelled, and are left out."""
    found, rows = found * truth.any(axis=(1, 2), keepdims=True), []
    has_volume = np.isfinite(grid.voxel_ml).all()
    for value, name in classes.items():
        ours, theirs = found == value, truth == value
        row = {"class": name, "dice": dice(ours, theirs, grid)}
        if surfaces:
            row["surface_mm"], row["surface_95_mm"] = surface_distances(ours, theirs, grid)
        true_ml, found_ml = (_ml(mask, grid) if has_volume else np.nan for mask in (theirs, ours))
        rows.append(row | {"true_ml": true_ml, "volume_error_ml": found_ml - true_ml})
    return pd.DataFrame(rows)


def confusion_matrix(truth: Sequence[str], said: Sequence[str]) -> pd.DataFrame:
    """Counts with the true classes as rows. Slides that got no label have a column of their own."""
    said = [each or "(none)" for each in said]
    counts = pd.crosstab(pd.Series(truth, name="true"), pd.Series(said, name="said"))
    return counts.reindex(columns=sorted({*truth, *said}), fill_value=0)


def balanced_accuracy(truth: Sequence[str], said: Sequence[str]) -> float:
    """The mean over the classes of the share of their slides that was right.

    >>> balanced_accuracy(["a", "a", "a", "b"], ["a", "a", "a", ""])
    0.5
    """
    return float(pd.Series(np.equal(truth, said)).groupby(list(truth)).mean().mean())


def mean_auc(truth: Sequence[str], probabilities: pd.DataFrame) -> float:
    """The area under the ROC curve of each class against the rest, averaged. A column a class."""
    areas = []
    for name, column in probabilities.fillna(1 / max(probabilities.shape[1], 1)).items():
        own = np.equal(truth, str(name))
        if 0 < own.sum() < len(own):
            areas.append((rankdata(column)[own].mean() - (own.sum() + 1) / 2) / (~own).sum())
    return float(np.mean(areas)) if areas else np.nan
