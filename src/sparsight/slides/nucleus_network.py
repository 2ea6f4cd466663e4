"""A small convolutional network that marks the middle and the inside of each nucleus.

Its 24,000 weights ship with the package. They were learned from random drawings alone, by
``training/train_detector.py``.
"""

import functools
from importlib import resources

import numba
import numpy as np

DILATIONS = (1, 1, 2, 4, 1)
BAND = 160
"""Pixels to a matrix product: few enough to stay in the processor's cache."""

LEAST_CONTRAST = 0.1
"""Optical density by which nuclei must stand out, so that noise on an empty slide is not stretched."""


def stain_range(densities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (3, n) optical densities, each channel's level in pale tissue and its rise to dark nuclei."""
    low, high = np.percentile(densities, [25, 97], axis=1) if densities.size else np.zeros((2, 3))
    return low.astype(np.float32), np.maximum(high - low, LEAST_CONTRAST).astype(np.float32)


def standardised(density: np.ndarray, low: np.ndarray, rise: np.ndarray) -> np.ndarray:
    """(3, rows, columns) optical density as the network sees it, whatever the strength of the stain."""
    stains = np.subtract(density, low[:, None, None], order="C")
    stains /= rise[:, None, None]
    return stains.clip(-1.5, 3, out=stains)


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
    flat = stains.reshape(3, rows, 2, columns, 2).transpose(0, 2, 4, 1, 3).reshape(12, rows * columns)
    for layer, dilation in enumerate(DILATIONS):
        kernel, bias = weights[f"kernel{layer}"], weights[f"bias{layer}"]
        by_output = np.ascontiguousarray(kernel.reshape(9, len(flat), -1).T)
        flat = _convolved(flat, int(columns), dilation, by_output, bias, layer > 0)
    maps = 0.5 + 0.5 * np.tanh(0.5 * (weights["output"].T @ flat + weights["output_bias"][:, None]))
    return maps.reshape(2, 2, 2, rows, columns).transpose(0, 3, 1, 4, 2).reshape(2, 2 * rows, 2 * columns)


@numba.njit(nogil=True, cache=True, fastmath=True)
def _convolved(
    flat: np.ndarray, columns: int, dilation: int, kernel: np.ndarray, bias: np.ndarray, residual: bool
) -> np.ndarray:
    """A 3 x 3 convolution and a ReLU on (channels, pixels), whose rows of pixels lie end to end.

    `kernel` is (outputs, channels, 9). A band's nine shifts are gathered, and one matrix product sums them.
    """
    (channels, count), outputs, reach = flat.shape, len(bias), dilation * (columns + 1)
    found, shifted = np.zeros((outputs, count), np.float32), np.zeros((channels * 9, BAND), np.float32)
    matrix, sums = kernel.reshape(outputs, -1), np.empty((outputs, BAND), np.float32)
    for start in range(reach, count - reach, BAND):
        width = min(BAND, count - reach - start)
        for row in range(channels * 9):
            source, target = (
                flat[row // 9, start + dilation * ((row % 9 // 3 - 1) * columns + row % 3 - 1) :],
                shifted[row],
            )
            for pixel in range(width):
                target[pixel] = source[pixel]
        np.dot(matrix, shifted, sums)
        for output in range(outputs):
            out, own, total, offset = found[output, start:], flat[output % channels, start:], sums[output], bias[output]
            for pixel in range(width):
                out[pixel] = max(total[pixel] + offset, np.float32(0)) + np.float32(residual) * own[pixel]
    return found
