"""Smoothing of slices and tiles."""

import functools

import numba
import numpy as np

WIDE = 7.5
"""A filter this wide is computed at half its width apart, which is true to within about 1%."""


def _gaussian(apart: np.ndarray, sigma: float) -> np.ndarray:
    return np.exp(-0.5 * np.square(apart / sigma)) * (apart <= 4 * sigma + 1)


@functools.lru_cache(maxsize=256)
def gaussian_matrix(size: int, sigma: float, circular: bool = False) -> np.ndarray:
    """The matrix that smooths a vector, weighting only the values that it has."""
    apart = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
    weights = _gaussian(np.minimum(apart, size - apart) if circular else apart, sigma)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@functools.lru_cache(maxsize=1024)
def _taps(size: int, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """One half of the filter, out to an even reach, and the gain that makes up for what lies beyond the edges."""
    half = _gaussian(np.arange(2 * int(2 * sigma + 1) + 1), sigma)
    covered = np.convolve(np.ones(size), np.r_[half[:0:-1], half])[len(half) - 1 :][:size]
    return half.astype(np.float32), (1 / covered).astype(np.float32)


@functools.lru_cache(maxsize=256)
def _sparse_gaussian(size: int, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """The matrix that smooths at a few places only, and the one that interpolates between them."""
    places = np.unique(np.linspace(0, size - 1, int(2 * size / sigma) + 2).round().astype(int))
    between = np.column_stack([np.interp(np.arange(size), places, one) for one in np.eye(len(places))])
    return gaussian_matrix(size, sigma)[places], between.astype(np.float32)


def smooth(planes: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian filter over the last two axes, `sigma` pixels wide, in float32. Beyond the edges lies nothing."""
    rows, columns = planes.shape[-2:]
    if sigma >= WIDE:
        (down, up), (across, back) = _sparse_gaussian(rows, sigma), _sparse_gaussian(columns, sigma)
        return up @ (down @ planes.astype(np.float32, copy=False) @ across.T) @ back.T
    (taps, row_gains), (_, column_gains) = _taps(rows, sigma), _taps(columns, sigma)
    stack = np.ascontiguousarray(planes, np.float32).reshape(-1, rows, columns)
    return _smooth(stack, taps, row_gains, column_gains).reshape(planes.shape)


@numba.njit(nogil=True, cache=True, fastmath=True)
def _smooth(stack: np.ndarray, taps: np.ndarray, row_gains: np.ndarray, column_gains: np.ndarray) -> np.ndarray:
    (count, rows, columns), reach = stack.shape, len(taps) - 1
    result, line = np.empty_like(stack), np.zeros(columns + 2 * reach, np.float32)
    middle, nothing = line[reach : reach + columns], np.zeros(columns, np.float32)
    for index in range(count):
        plane = stack[index]
        for row in range(rows):
            own, out = plane[row], result[index, row]
            for column in range(columns):
                middle[column] = own[column]
            for k in range(1, reach, 2):
                a, b = plane[row - k] if row >= k else nothing, plane[row + k] if row + k < rows else nothing
                c, d = plane[row - k - 1] if row > k else nothing, plane[row + k + 1] if row + k + 1 < rows else nothing
                near, far = taps[k], taps[k + 1]
                for column in range(columns):
                    middle[column] += near * (a[column] + b[column]) + far * (c[column] + d[column])
            for column in range(columns):
                out[column] = middle[column]
            for k in range(1, reach, 2):
                a, b, c, d = line[reach - k :], line[reach + k :], line[reach - k - 1 :], line[reach + k + 1 :]
                near, far = taps[k], taps[k + 1]
                for column in range(columns):
                    out[column] += near * (a[column] + b[column]) + far * (c[column] + d[column])
            gain = row_gains[row]
            for column in range(columns):
                out[column] *= gain * column_gains[column]
    return result


def smooth_within(planes: np.ndarray, weight: np.ndarray, sigma: float) -> np.ndarray:
    """As `smooth`, but each pixel counts by its `weight`, so that bone and air do not bleed in."""
    return smooth(planes * weight, sigma) / (smooth(weight, sigma) + 1e-6)
