"""GIST: Gabor magnitudes at 4 scales and 16 orientations on a 4 x 4 grid, which makes 1,024 values."""

import functools

import numpy as np
from scipy import fft

from sparsight.slides.descriptors.base import Batches, by_crop
from sparsight.slides.tissue import Tissue

SCALES, ORIENTATIONS, GRID = 4, 16, 4
WHITENING_CYCLES = 4
NEGLIGIBLE = 2e-3
"""Frequencies that a filter passes less of are left out of its transform."""


def describe(tissue: Tissue, xy: np.ndarray) -> Batches:
    return by_crop(tissue, xy, gist)


def gabor_filters(size: int) -> np.ndarray:
    """(scales, orientations, size, size) transfer functions, in the order of an unshifted FFT."""
    fy, fx = np.meshgrid(fft.fftfreq(size), fft.fftfreq(size), indexing="ij")
    centres = 0.3 / 1.85 ** np.arange(SCALES)[:, None, None, None]
    turns = np.arange(ORIENTATIONS)[:, None, None] * np.pi / ORIENTATIONS
    off_axis = (np.arctan2(fy, fx) + turns + np.pi) % (2 * np.pi) - np.pi
    return np.exp(-3.5 * (np.hypot(fy, fx) / centres - 1) ** 2 - 2 * np.pi * ORIENTATIONS**2 / 64 * off_axis**2)


def whitened(crops: np.ndarray) -> np.ndarray:
    """Logarithm, removal of the low frequencies, and division by the local contrast."""
    size = crops.shape[-1]
    cycles = np.hypot(fft.fftfreq(size)[:, None], fft.rfftfreq(size)) * size
    low_pass = np.exp(-np.log(2) * (cycles / WHITENING_CYCLES) ** 2).astype(np.float32)
    detail = fft.irfft2(fft.rfft2(np.log1p(crops)) * (1 - low_pass))
    return detail / (0.2 + np.sqrt(np.abs(fft.irfft2(fft.rfft2(detail**2) * low_pass))))


def gist(crops: np.ndarray) -> np.ndarray:
    """A row for each of (n, size, size) grey crops from 0 to 255, ordered by scale, orientation and place."""
    starts = range(0, len(crops), 32)  # few enough to stay in the processor's cache
    return np.vstack([_gist(np.asarray(crops[start : start + 32], np.float32)) for start in starts])


def _gist(crops: np.ndarray) -> np.ndarray:
    count, size, _ = crops.shape
    spectra = np.ascontiguousarray(np.moveaxis(fft.fft2(whitened(crops)), 0, 1))  # (row, crop, column)
    energies = []
    for rows, columns, gains, down, across, pool in _band_transforms(size):
        band = spectra[rows][:, :, columns] * gains[:, None]
        partial = (band.reshape(-1, len(columns)) @ across).reshape(len(rows), -1)
        magnitude = np.abs(down @ partial)
        energies.append(((pool.T @ magnitude).reshape(-1, len(pool)) @ pool).reshape(GRID, count, GRID))
    return np.transpose(energies, (2, 0, 1, 3)).reshape(count, -1)


@functools.cache
def _band_transforms(size: int) -> list[tuple[np.ndarray, ...]]:
    """For each filter, the few frequencies that it passes, and their inverse transform as two matrices.

    A narrow band varies slowly, so at the coarser scales every second pixel is enough.
    """
    transforms: list[tuple[np.ndarray, ...]] = []
    for scale, filters in enumerate(gabor_filters(size)):
        step = 2 if scale and size % (2 * GRID) == 0 else 1
        places = np.arange(0, size, step) + (step - 1) / 2
        inverse = (np.exp(2j * np.pi * np.outer(places, fft.fftfreq(size))) / size).astype(np.complex64)
        pool = np.repeat(np.eye(GRID, dtype=np.float32), len(places) // GRID, axis=0) / (len(places) // GRID)
        for gains in filters:
            rows, columns = (np.flatnonzero(gains.max(axis=axis) > NEGLIGIBLE) for axis in (1, 0))
            band = gains[np.ix_(rows, columns)].astype(np.float32)
            transforms.append((rows, columns, band, inverse[:, rows].copy(), inverse[:, columns].T.copy(), pool))
    return transforms
