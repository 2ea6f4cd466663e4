"""Measures of texture as (measures, rows, columns) maps, with a value for each square of `BLOCK` pixels."""

import numba
import numpy as np

from sparsight.filters import smooth

BLOCK = 4
RING = 8
_TURNS = np.arange(RING) * 2 * np.pi / RING
_BITS = np.unpackbits(np.arange(2**RING, dtype=np.uint8)[:, None], axis=1)
_PATTERNS = np.where((np.roll(_BITS, 1, axis=1) != _BITS).sum(axis=1) <= 2, _BITS.sum(axis=1), RING + 1).astype(
    np.uint8
)
"""However it is turned: how many of a ring's pixels are darker, if they lie together, and else `RING` + 1."""


@numba.njit(nogil=True, cache=True, fastmath=True)
def block_means(maps: np.ndarray, side: int = BLOCK) -> np.ndarray:
    count, rows, columns = maps.shape
    means, band = np.zeros((count, rows // side, columns // side), np.float32), np.empty(columns, np.float32)
    for index in range(count):
        for block in range(rows // side):
            band[:] = 0
            for row in range(block * side, (block + 1) * side):
                line = maps[index, row]
                for column in range(columns):
                    band[column] += line[column]
            out = means[index, block]
            for shift in range(side):
                for column in range(columns // side):
                    out[column] += band[column * side + shift] / np.float32(side * side)
    return means


@numba.njit(nogil=True, cache=True)
def _shares(kinds: np.ndarray, count: int, side: int) -> np.ndarray:
    shares = np.zeros((count, kinds.shape[0] // side, kinds.shape[1] // side), np.float32)
    for row in range(kinds.shape[0]):
        for block in range(shares.shape[2]):
            for column in range(block * side, (block + 1) * side):
                shares[kinds[row, column], row // side, block] += np.float32(1 / side**2)
    return shares


def ring_pattern_shares(image: np.ndarray, radius: int, margin: float) -> np.ndarray:
    """Local binary patterns of what is darker by `margin` on a ring: spots, edges, corners, and all the rest."""
    padded, raised = np.pad(image, radius, mode="edge"), image[::2, ::2] + np.float32(margin)
    rings = np.zeros(raised.shape, np.uint8)
    for down, right in (radius * (1 + np.array([np.sin(_TURNS), np.cos(_TURNS)]).T)).round().astype(int):
        rings += rings + (padded[down::2, right::2][: len(raised), : raised.shape[1]] > raised)
    return _shares(_PATTERNS.take(rings), RING + 2, BLOCK // 2)


def joint_shares(darkness_and_hue: np.ndarray) -> np.ndarray:
    """How much lies at each of four levels of standardised darkness and three of hue."""
    darkness, hue = darkness_and_hue[:, ::2, ::2]
    levels = sum((darkness > level).view(np.uint8) for level in (-0.6, 0, 0.6))
    return _shares(3 * levels + (hue > -0.45) + (hue > 0.45), 12, BLOCK // 2)


def alignment(darkness_and_hue: np.ndarray) -> np.ndarray:
    """How far edges run one way within a block and around it, as in fibres, and how far hue follows darkness."""
    padded = np.pad(darkness_and_hue, ((0, 0), (1, 1), (1, 1)), mode="edge")
    (dy, hue_dy), (dx, hue_dx) = (
        padded[:, 2::2, 1:-1:2] - padded[:, :-2:2, 1:-1:2],
        padded[:, 1:-1:2, 2::2] - padded[:, 1:-1:2, :-2:2],
    )
    energy = dy * dy + dx * dx
    agreement = (dy * hue_dy + dx * hue_dx) / (np.sqrt(energy * (hue_dy * hue_dy + hue_dx * hue_dx)) + 1e-4)
    blocks = block_means(np.array([dy * dy - dx * dx, 2 * dy * dx, energy, agreement]), BLOCK // 2)
    tensors = blocks[:3], smooth(blocks[:3], 1.5)
    return np.array([*(np.sqrt(first**2 + second**2) / (total + 1e-4) for first, second, total in tensors), blocks[3]])
