"""A small convolutional network that marks the middle and the inside of each nucleus.

Its 24,000 weights ship with the package. They were learned from random drawings alone, by
``training/train_detector.py``.
"""

import functools
from importlib import resources

import numpy as np
from scipy import special

DILATIONS = (1, 1, 2, 4, 1)
BAND = 2048
"""Pixels to a matrix product: few enough to stay in the processor's cache."""

LEAST_CONTRAST = 0.1
"""Optical density by which nuclei must stand out, so that noise on an empty slide is not stretched."""


def stain_range(densities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (3, n) optical densities, each channel's level in pale tissue and its rise to dark nuclei."""
    low, high = np.percentile(densities, [25, 97], axis=1) if densities.size else np.zeros((2, 3))
    return low.astype(np.float32), np.maximum(high - low, LEAST_CONTRAST).astype(np.float32)


def standardised(density: np.ndarray, low: np.ndarray, rise: np.ndarray) -> np.ndarray:
    """(3, rows, columns) optical density as the network sees it, whatever the strength of the stain."""
    return ((density - low[:, None, None]) / rise[:, None, None]).clip(-1.5, 3)


@functools.cache
def _weights() -> dict[str, np.ndarray]:
    with (resources.files("sparsight.slides") / "nucleus_network.npz").open("rb") as file:
        return dict(np.load(file))


def nucleus_maps(stains: np.ndarray) -> np.ndarray:
    """(2, rows, columns) maps from 0 to 1 for `standardised` stains of even size: middles, and insides.

    The outermost 18 pixels are not valid.
    """
    weights, (_, rows, columns) = _weights(), np.floor_divide(stains.shape, 2)
    # The network works at half the size, with each 2 x 2 pixels as channels.
    flat = stains.reshape(3, rows, 2, columns, 2).transpose(1, 3, 0, 2, 4).reshape(rows * columns, 12)
    for layer, dilation in enumerate(DILATIONS):
        found = _convolved(flat, columns, dilation, weights[f"kernel{layer}"], weights[f"bias{layer}"])
        flat = np.add(found, flat, out=found) if layer else found
    maps = special.expit(flat @ weights["output"] + weights["output_bias"])
    return maps.reshape(rows, columns, 2, 2, 2).transpose(2, 0, 3, 1, 4).reshape(2, 2 * rows, 2 * columns)


def _convolved(flat: np.ndarray, columns: int, dilation: int, kernel: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """A 3 x 3 convolution and a ReLU on (pixels, channels), whose rows of pixels lie end to end."""
    shifts = [dilation * (down * columns + right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
    found = np.zeros((len(flat), len(bias)), np.float32)
    for start in range(shifts[-1], len(flat) - shifts[-1], BAND):
        stop = min(start + BAND, len(flat) - shifts[-1])
        band = np.hstack([flat[start + shift : stop + shift] for shift in shifts]) @ kernel
        np.maximum(band + bias, 0, out=found[start:stop])
    return found
