"""Choosing training pixels."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Protocol, Self

import numpy as np

from sparsight.ct.head import Head
from sparsight.ct.scan import LabelMap, Scan
from sparsight.errors import InputError

DISTANCE_BINS = 10
STANDARD_HEAD_MM = np.array([120, 165, 135])
"""Heads are aligned by stretching the box around each to this height, length and width."""


@dataclass(frozen=True, eq=False)
class Case:
    """A scan with its candidate region and its labels, which may be a few strokes."""

    scan: Scan
    labels: LabelMap
    region: np.ndarray
    name: str = "the scan"

    @property
    def fingerprint(self) -> int:
        """Seeds whatever is drawn from this case, so that the order of the cases changes nothing."""
        return zlib.crc32(self.labels.values[:, ::4, ::4].tobytes(), self.scan.checksum)

    def working_labels(self, head: Head) -> dict[int, np.ndarray]:
        """The labels of each labelled level, and of thin slices painted between unlabelled levels."""
        painted = {z for z in head.slices if self.labels.values[z].any()}
        alone = [z for z in painted if not painted & {head.neighbour(z, -0.1), head.neighbour(z, 0.1)} - {z}]
        chosen = sorted(painted & {*head.levels, *alone})
        labels = {z: head.shrink_labels(self.labels.values[z]) * head.plane(z).inside for z in chosen}
        if not any(plane.any() for plane in labels.values()):
            raise InputError("no labelled pixel lies in the candidate region")
        return labels


Cases = Sequence[Callable[[], Case]]
"""Each case is loaded when it is needed, so that a large cohort does not fill the memory."""


class Features(Protocol):
    """Rows of features for flat indices into a slice of `head`."""

    head: Head

    def at(self, z: int, pixels: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Samples:
    """Training pixels, one to a row."""

    features: np.ndarray
    labels: np.ndarray
    depth_mm: np.ndarray
    places: np.ndarray
    """(n, 3) height, row and column as shares of the head's extent. An unknown height is NaN."""
    groups: np.ndarray
    """The fingerprint of each sample's case."""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        parts = sorted(parts, key=lambda part: part.groups[0])
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def places_of(head: Head, z: int, pixels: np.ndarray) -> np.ndarray:
    """Where pixels lie in the box around the head, which aligns one head with another."""
    rows, columns = np.unravel_index(pixels, head.shape)
    shares = np.full(len(pixels), head.height(z)), rows / head.shape[0], columns / head.shape[1]
    return np.array(shares, np.float32).T


def aligned_mm(places: np.ndarray) -> np.ndarray:
    """Places in the standard head. A slice of unknown height is taken to cross the ventricles."""
    return np.nan_to_num(places, nan=0.6) * STANDARD_HEAD_MM


def draw_samples(
    features: Features,
    labels: dict[int, np.ndarray],
    count: float,
    proportion: float,
    group: int,
    rng: np.random.Generator,
) -> Samples:
    """Draw about `count` labelled pixels, more of them near the skull, where the classes are confused.

    A class's share is its area to the power of `proportion`: 0 balances the classes, and 1 keeps them
    as they are. A class with too few pixels has them repeated.
    """
    head, slices = features.head, list(labels)
    stack = np.array(list(labels.values())).reshape(len(slices), -1)
    depths = np.array([head.plane(z).depth_mm for z in slices]).ravel()
    areas = np.bincount(stack.ravel())[1:]
    shares = np.where(areas > 0, areas**proportion, 0)
    drawn = []
    for value, share in enumerate(shares / shares.sum(), start=1):
        if share:
            members = np.flatnonzero(stack == value)
            weights = np.exp(-depths[members].astype(float) / 10) + 0.1
            size = min(int(np.ceil(share * count)), 3 * len(members))
            drawn.append(rng.choice(members, size, p=weights / weights.sum()))
    chosen = np.sort(np.concatenate(drawn))
    rows, pixels = np.divmod(chosen, stack.shape[1])
    by_slice = [(slices[row], pixels[rows == row]) for row in np.unique(rows)]
    return Samples(
        np.vstack([features.at(z, some) for z, some in by_slice]),
        stack.ravel()[chosen],
        depths[chosen],
        np.vstack([places_of(head, z, some) for z, some in by_slice]),
        np.full(len(chosen), group),
    )


def stratify_by_distance(depth_mm: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Indices of up to `count` samples, drawn equally from equal bins of their range of distances.

    >>> depths = np.r_[np.zeros(100), np.full(5, 9.0)]
    >>> np.sort(depths[stratify_by_distance(depths, 6, np.random.default_rng(0))])
    array([0., 0., 0., 9., 9., 9.])
    """
    shuffled = rng.permutation(len(depth_mm))
    bins = np.digitize(depth_mm[shuffled], np.histogram_bin_edges(depth_mm, DISTANCE_BINS)[1:-1])
    turn = np.zeros(len(bins), int)
    for each in range(DISTANCE_BINS):
        turn[bins == each] = np.arange(np.count_nonzero(bins == each))
    return shuffled[np.argsort(turn, kind="stable")[:count]]
