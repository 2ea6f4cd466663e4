"""Smoothing of small slices."""

import functools

import numpy as np


@functools.lru_cache(maxsize=256)
def gaussian_matrix(size: int, sigma: float, circular: bool = False) -> np.ndarray:
    """The matrix that smooths a vector, weighting only the values that it has."""
    apart = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
    apart = np.minimum(apart, size - apart) if circular else apart
    weights = np.exp(-0.5 * np.square(apart / sigma)) * (apart <= 4 * sigma + 1)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def smooth(planes: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian filter over the last two axes, `sigma` pixels wide.

    On slices of a few hundred pixels, two matrix products beat a convolution several times over.
    """
    rows, columns = planes.shape[-2:]
    return gaussian_matrix(rows, sigma) @ planes @ gaussian_matrix(columns, sigma).T


def smooth_within(planes: np.ndarray, weight: np.ndarray, sigma: float) -> np.ndarray:
    """As `smooth`, but each pixel counts by its `weight`, so that bone and air do not bleed in."""
    return smooth(planes * weight, sigma) / (smooth(weight, sigma) + 1e-6)
