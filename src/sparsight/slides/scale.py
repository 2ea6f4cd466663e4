"""A pixel size for a slide that has none, from the size of its nuclei."""

import itertools

import numpy as np

from sparsight.filters import smooth
from sparsight.slides.slide import Slide
from sparsight.slides.tissue import Tissue, haematoxylin

OCTAVES = 4
SIGMAS_PX = 1.1 * 2 ** (np.arange(3 * OCTAVES + 3) / 3)
BLOB_UM = 1.8
"""The scale at which a usual nucleus responds most."""

USUAL_MPP = 0.5
SAME_SCALE = 2.2
"""Estimates within this factor are one scale: tumours differ that much in the size of their nuclei."""


def estimate_mpp(slide: Slide) -> float:
    """The pixel size at which the slide's strongest blobs would be nuclei. NaN if it has none."""
    found = [_blobs(haematoxylin(density)) for density, _ in Tissue(slide, USUAL_MPP).patches(USUAL_MPP, 384, 4)]
    sigmas, strengths = np.hstack([np.zeros((2, 0)), *found])
    if len(sigmas) < 5:
        return np.nan
    # Nucleoli are many and glands are few: weighing by strength and area leaves the nuclei as the mode.
    votes = np.exp(-2 * np.square(np.log2(SIGMAS_PX[:, None] / sigmas))) @ (strengths**4 * sigmas**2)
    return float(BLOB_UM / np.exp(np.average(np.log(SIGMAS_PX), weights=(votes / votes.max()) ** 4)))


def _blobs(stain: np.ndarray) -> np.ndarray:
    """The scale and strength of each peak in scale space. Each octave is searched at half the last one's size."""
    found = []
    for octave in range(OCTAVES):
        responses = -np.diff([smooth(stain, float(sigma)) for sigma in SIGMAS_PX[:6]], axis=0)
        peaks = (
            np.argwhere(
                responses[1:-1, 1:-1, 1:-1] > np.maximum(responses[:-2], responses[2:]).clip(0.005)[:, 1:-1, 1:-1]
            )
            + 1
        )
        for shift in itertools.product((0, -1, 1), repeat=3):
            peaks = peaks[responses[tuple(peaks.T)] >= responses[tuple((peaks + shift).T)]]
        found.append([SIGMAS_PX[peaks[:, 0] + 3 * octave], responses[tuple(peaks.T)]])
        stain = smooth(stain, 0.7)[::2, ::2]
    return np.hstack(found)


def rounded_mpp(mpp: float) -> float:
    """In steps of a quarter of an octave, so that similar cohorts share their cached cells."""
    return round(2 ** (round(4 * np.log2(mpp)) / 4), 4) if np.isfinite(mpp) else USUAL_MPP


def assumed_mpp(estimate: float, usual: float | None) -> float:
    """The `usual` pixel size of a cohort, unless this slide's `estimate` shows it to be at another scale."""
    if usual is not None and not abs(np.log(estimate / usual)) > np.log(SAME_SCALE):
        return usual
    return rounded_mpp(estimate)
