"""Finding and outlining nuclei, tile by tile.

A nucleus is a peak of a small network's response, helped by that of haematoxylin at its own scale. Every
step looks only so far, and tiles overlap by more than that, so a cell is the same whichever tile finds it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from scipy import ndimage as ndi
from scipy.spatial import KDTree

from sparsight.cluster import task_stream
from sparsight.filters import smooth
from sparsight.progress import Progress, silent
from sparsight.settings import Settings, setting
from sparsight.slides.cells import DETECTION_SCORE, Cells, Outlines
from sparsight.slides.nucleus_network import nucleus_maps, stain_range, standardised
from sparsight.slides.tissue import Tissue, haematoxylin, optical_density
from sparsight.threads import collected

NUCLEUS_UM = 6.5
NUCLEUS_PX = 10
"""Slides are resampled so that a usual nucleus is this wide. Lengths below are in those pixels."""

CORE, SURROUND = 2.1, 5.8
APART = 6.5
LONGEST_RAY = 14
OVERLAP = 40
RAYS = 16

_TURNS = np.arange(RAYS) * 2 * np.pi / RAYS
_DIRECTIONS = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])


@dataclass(frozen=True)
class DetectionSettings(Settings):
    """Parameters of `detect_cells`."""

    nucleus_um: float = setting(NUCLEUS_UM, "The width of a usual nucleus.", unit="µm", limits=(2, 30))
    threshold: float = setting(0.33, "How sure a nucleus must be. Lower finds more.", limits=(0.01, 1))


def detect_cells(
    tissue: Tissue,
    settings: DetectionSettings | None = None,
    area: shapely.Geometry | None = None,
    progress: Progress = silent,
    tile: int = 512,
) -> Cells:
    """The nuclei on a slide's tissue, or those of them in `area`, from top to bottom."""
    settings = settings or DetectionSettings()
    scale = tissue.slide.exact_scale(settings.nucleus_um / NUCLEUS_PX / tissue.mpp)
    pixel_um = scale * tissue.mpp
    rows, columns = tissue.slide.shape_at(scale)
    low, rise = stain_range(tissue.densities)

    def wanted(top: int, left: int) -> bool:
        y, x = np.ogrid[top : top + tile + 8 : 8, left : left + tile + 8 : 8]
        box = np.multiply([left, top, left + tile, top + tile], scale)
        return bool(tissue.covers(y, x, pixel_um).any()) and (area is None or area.intersects(shapely.box(*box)))

    def detect_tile(corner: tuple[int, int]) -> np.ndarray:
        size = np.minimum(tile, np.subtract((rows, columns), corner))
        height, width = size + size % 2 + 2 * OVERLAP
        rgb = tissue.slide.region(corner[0] - OVERLAP, corner[1] - OVERLAP, height, width, scale)
        found = _nuclei(standardised(optical_density(rgb), low, rise), settings.threshold)
        found[:, :2] += np.subtract(corner, OVERLAP)
        own = ((found[:, :2] >= corner) & (found[:, :2] < corner + size)).all(axis=1)
        return found[own & tissue.covers(found[:, 0], found[:, 1], pixel_um)]

    corners = [(top, left) for top in range(0, rows, tile) for left in range(0, columns, tile) if wanted(top, left)]
    by_tile = collected(task_stream(detect_tile, corners), len(corners), progress, "Detecting")
    found = np.vstack([np.zeros((0, 3 + RAYS), np.float32), *by_tile])
    cells = _as_cells(found[np.lexsort((found[:, 1], found[:, 0]))], scale, pixel_um)
    return cells if area is None else cells.within(area)


def _nuclei(stains: np.ndarray, threshold: float) -> np.ndarray:
    """For each nucleus: its row, its column, its score and the length of each ray to its outline."""
    middles, insides = nucleus_maps(stains)
    stain = (1.25 * haematoxylin(stains)).clip(0, 1.6)
    core = smooth(stain, CORE)
    blob = (core - smooth(stain, SURROUND)).clip(max=0.4)
    score = smooth(middles, 1.1) + 0.7 * (blob - 0.15) + 0.15 * (core.clip(max=1) - 0.6)
    edge = OVERLAP - 8
    peaks = np.argwhere(((score > threshold) & (score == ndi.maximum_filter(score, 3)))[edge:-edge, edge:-edge]) + edge
    scores = score[tuple(peaks.T)].round(4)  # ties must fall the same way in every tile
    first, second = KDTree(peaks).query_pairs(APART, output_type="ndarray").T
    beaten = np.where(scores[first] < scores[second], first, second)
    peaks, scores = np.delete(peaks, beaten, axis=0), np.delete(scores, beaten)
    return np.column_stack([peaks, scores, _rays(insides, middles, peaks)]).astype(np.float32)


def _rays(insides: np.ndarray, middles: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """How far each nucleus reaches in each direction: to the end of its inside, or towards a neighbour's middle."""
    steps = np.arange(LONGEST_RAY)
    places = peaks.T[:, :, None, None] + (_DIRECTIONS.T[::-1, :, None] * steps)[:, None]
    inside, middle = (ndi.map_coordinates(each, places, order=1) for each in (insides, middles))
    within = inside - np.minimum(0.5, 0.6 * inside[..., :1])
    rising = (np.diff(middle, axis=-1, prepend=1) > 0.01) & (steps > 3)
    within[rising | (steps == steps[-1])] = -0.5
    outside = (within[..., 1:] < 0).argmax(axis=-1)[..., None]
    last, first = (np.take_along_axis(within, outside + shift, axis=-1)[..., 0] for shift in (0, 1))
    lengths = outside[..., 0] + last / (last - first + 1e-6) + 0.3
    return ndi.uniform_filter1d(ndi.median_filter(lengths, (1, 3), mode="wrap"), 3, mode="wrap")


def _as_cells(found: np.ndarray, scale: float, pixel_um: float) -> Cells:
    xy, rays = (found[:, [1, 0]].astype(float) + 0.5) * scale, found[:, 3:]
    outlines = xy.astype(np.float32)[:, None] + rays[..., None] * (_DIRECTIONS * scale).astype(np.float32)
    area_um2 = (rays * np.roll(rays, 1, axis=1)).sum(axis=1) * np.sin(_TURNS[1]) / 2 * pixel_um**2
    features = {"area_um2": area_um2.astype(float).round(1), DETECTION_SCORE: found[:, 2].astype(float).round(3)}
    return Cells(xy, pd.DataFrame(features), Outlines.of(outlines))
