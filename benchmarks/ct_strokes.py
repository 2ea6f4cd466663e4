"""Strokes on three slices of a scan, scored on its other slices: ``python benchmarks/ct_strokes.py COHORT``.

The peer is a random forest on scikit-image's multiscale features. It gets the same strokes and the same
candidate region, and its collection is smoothed and cleared of specks.
"""

import sys
from dataclasses import replace

import numpy as np
from scipy import ndimage as ndi
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

from sparsight.ct.labelling import segment
from sparsight.ct.resize import bounds
from sparsight.ct.scan import LabelMap
from sparsight.evaluation.metrics import dice
from sparsight.threads import thread_map
from sparsight.workflows.ct_training import cohort_cases, labelled_inputs, train

STROKES = {1: 8, 2: 3, 3: 3}
LENGTH_MM, WIDTH_MM = 50, 3


def simulated_strokes(truth, pixel_mm, rng):
    """Straight strokes that stay within their class, on the collection's largest slice and on two others."""
    strokes, labelled = np.zeros_like(truth), np.flatnonzero(truth.any(axis=(1, 2)))
    rows, columns = np.indices(truth.shape[1:])
    for z in {(truth == 3).sum(axis=(1, 2)).argmax(), labelled[len(labelled) // 3], labelled[3 * len(labelled) // 4]}:
        for value, count in STROKES.items():
            inside = ndi.binary_erosion(truth[z] == value)
            for row, column in rng.choice(np.argwhere(inside), count) if inside.any() else ():
                turned = (rows - row + 1j * (columns - column)) * np.exp(1j * rng.uniform(0, np.pi)) * pixel_mm
                strokes[z][inside & (np.abs(turned.real) < LENGTH_MM / 2) & (np.abs(turned.imag) < WIDTH_MM / 2)] = (
                    value
                )
    return strokes


def forest_collection(case, strokes):
    """At half size, where the filters span 0.7 to 5.6 mm on CT-ICH."""
    box = (slice(None), *(slice(each.start, each.stop, 2) for each in bounds(case.region.any(axis=0), 8)))
    hu, region, strokes = ndi.uniform_filter(case.scan.hu, (1, 2, 2))[box], case.region[box], strokes[box]
    features = np.array([multiscale_basic_features(plane / 100, sigma_min=1, sigma_max=8, workers=1) for plane in hu])
    forest = RandomForestClassifier(50, max_depth=12, random_state=0).fit(features[strokes > 0], strokes[strokes > 0])
    odds = np.zeros(hu.shape)
    odds[region] = forest.predict_proba(features[region])[:, -1]
    parts = ndi.label(ndi.gaussian_filter(odds, (0.4, 1.5, 1.5)) > 0.5)[0]
    sizes = np.bincount(parts[parts > 0], minlength=1)
    found = np.zeros(case.region.shape, bool)
    found[box] = (sizes >= max(100, sizes.max() / 4))[parts]
    return ndi.maximum_filter(found, (1, 2, 2))


def scores(load):
    case = load()
    truth, grid = case.labels.values, case.scan.grid
    strokes = simulated_strokes(truth, grid.pixel_mm[0], np.random.default_rng(1))
    rest = truth.any(axis=(1, 2), keepdims=True) & ~strokes.any(axis=(1, 2), keepdims=True)
    if not (rest & (truth == 3)).any():
        return np.full(3, np.nan)
    model = train([lambda: replace(case, labels=LabelMap(strokes, grid))])
    found = segment(model.segmenter, case.scan, case.region).values == 3, forest_collection(case, strokes)
    return [*(dice(each & rest, (truth == 3) & rest, grid) for each in found), (strokes > 0).sum() / case.region.sum()]


if __name__ == "__main__":
    ours, forest, covered = np.array(thread_map(scores, cohort_cases(labelled_inputs(sys.argv[1]))[0])).T
    print(f"collection Dice {np.nanmean(ours):.3f}, forest {np.nanmean(forest):.3f}")
    print(
        f"better on {np.sum(ours > forest)} of {np.isfinite(ours).sum()}; strokes cover up to {np.nanmax(covered):.1%}"
    )
