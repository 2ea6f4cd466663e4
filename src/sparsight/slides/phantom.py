"""Generated H&E tiles of two tissues, with their true nuclei."""

import numpy as np
import pandas as pd
from scipy import ndimage as ndi
from scipy.spatial import KDTree

from sparsight.slides.cells import Cells, Outlines

TISSUES = ("glandular", "solid")
MPP = 0.5
_STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11]])
"""The optical density of haematoxylin and of eosin in red, green and blue."""


def make_tile(tissue: str, seed: int = 0, size: int = 512) -> tuple[np.ndarray, Cells]:
    """A square of RGB at `MPP`: glands lined with narrow nuclei, or a sheet of large round ones.

    The strength of each stain varies from tile to tile, and says nothing about the tissue.
    """
    rng = np.random.default_rng([seed, TISSUES.index(tissue)])
    glands = _spaced(rng, size, apart=150, tries=size**2 // (6000 if tissue == "glandular" else 250_000))
    radii = rng.uniform(36, 56, len(glands))
    from_gland = np.full((size, size), np.inf)
    nuclei = []  # x, y, half length, half width, angle
    for (x, y), radius in zip(glands, radii, strict=True):
        from_gland = np.minimum(from_gland, np.hypot(*np.ogrid[-y : size - y, -x : size - x])[:size, :size] - radius)
        for angle in np.linspace(0, 2 * np.pi, int(radius / 2.4), endpoint=False):
            nuclei.append((x + radius * np.cos(angle), y + radius * np.sin(angle), rng.uniform(7, 9), 4.5, angle))
    usual = rng.uniform(6.5, 8) if tissue == "solid" else rng.uniform(5, 6.5)
    for x, y in _spaced(rng, size, apart=2.9 * usual, tries=size**2 // (300 if tissue == "solid" else 900)):
        if from_gland[int(y), int(x)] > 20:
            nuclei.append((x, y, usual * rng.uniform(1, 1.25), usual * rng.uniform(0.75, 1), rng.uniform(0, np.pi)))
    table = np.array([each for each in nuclei if 0 <= min(each[:2]) <= max(each[:2]) < size]).reshape(-1, 5)

    def grain(sigma: float) -> np.ndarray:
        noise = ndi.gaussian_filter(rng.standard_normal((size, size)), sigma)
        return noise / noise.std()

    outside_lumen = (from_gland / 3 + 6).clip(0.03, 1)
    haematoxylin = outside_lumen * 0.12 + _stamped(table, size, rng) * (1 + 0.15 * grain(1))
    eosin = outside_lumen * (0.45 + 0.06 * grain(2) + 0.06 * grain(12))
    density = ndi.gaussian_filter(np.dstack([haematoxylin, eosin]), (0.7, 0.7, 0)) * rng.uniform(0.7, 1.3, 2) @ _STAINS
    rgb = (250 * np.exp(-density) + rng.normal(0, 1.5, density.shape)).clip(0, 255).astype(np.uint8)
    return rgb, _true_cells(table)


def _spaced(rng: np.random.Generator, size: int, apart: float, tries: int) -> np.ndarray:
    """Random points, less those that are too near an earlier one."""
    points, kept = rng.uniform(0, size, (tries, 2)), np.ones(tries, bool)
    for first, second in sorted(KDTree(points).query_pairs(apart)):
        kept[second] &= not kept[first]
    return points[kept]


def _stamped(nuclei: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    stain = np.zeros((size, size))
    for x, y, length, width, angle in nuclei:
        box = tuple(slice(max(int(centre) - 12, 0), min(int(centre) + 13, size)) for centre in (y, x))
        rows, columns = np.ogrid[box]
        offset = (columns + 0.5 - x + 1j * (rows + 0.5 - y)) * np.exp(-1j * angle)
        inside = np.hypot(offset.real / length, offset.imag / width) < 1
        stain[box] = np.maximum(stain[box], inside * rng.uniform(0.8, 1.4))
    return stain


def _true_cells(nuclei: np.ndarray) -> Cells:
    x, y, length, width, angle = nuclei.T[..., None]
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    ring = x + 1j * y + (length * np.cos(turns) + 1j * width * np.sin(turns)) * np.exp(1j * angle)
    features = pd.DataFrame({"class": np.where(width[:, 0] == 4.5, "lining", "other")})
    return Cells(nuclei[:, :2], features, Outlines.of(np.dstack([ring.real, ring.imag])))
