"""Named segments, which may overlap, as label maps, which cannot."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from sparsight.ct.scan import LabelMap
from sparsight.errors import InputError
from sparsight.names import class_key

Segment = tuple[str, int, np.ndarray, int]
"""A name, its preferred label, and a stack with the value that marks the segment in it."""


def layered(segments: Iterable[Segment], shape: tuple[int, ...]) -> tuple[np.ndarray, dict[int, str]]:
    """(layer, ...) labels and their names.

    Segments of one name are one class. A further layer is added only for a segment that overlaps.
    """
    layers, names, values = np.zeros((1, *shape), np.uint8), dict[int, str](), dict[str, int]()
    for name, preferred, stack, mark in segments:
        if class_key(name) not in values:
            free = [value for value in (preferred, *range(1, 256)) if 0 < value < 256 and value not in names]
            if not free:
                raise InputError("has more than 255 segments")
            values[class_key(name)], names[free[0]] = free[0], name
        value = values[class_key(name)]
        layer = next((each for each in layers if not _overlaps(each, value, stack, mark)), None)
        if layer is None:
            layers = np.concatenate([layers, np.zeros((1, *shape), np.uint8)])
            layer = layers[-1]
        for plane, marks in zip(layer, stack, strict=True):
            np.maximum(plane, (marks == mark) * np.uint8(value), out=plane)
    return layers, dict(sorted(names.items()))


def _overlaps(layer: np.ndarray, value: int, stack: np.ndarray, mark: int) -> bool:
    return any(
        ((marks == mark) & (plane != 0) & (plane != value)).any() for plane, marks in zip(layer, stack, strict=True)
    )


def flattened(layers: Sequence[LabelMap]) -> tuple[LabelMap, str]:
    """One layer in which a smaller segment lies over a larger one, and which segments overlapped."""
    if len(layers) == 1:
        return layers[0], ""
    names, sizes = layers[0].classes, sum(layer.counts.sum(axis=0) for layer in layers)
    merged, pairs = np.zeros_like(layers[0].values), []
    for value in sorted(names, key=lambda value: -np.take(sizes, value)):
        mask = np.any([layer.values == value for layer in layers], axis=0)
        for under in np.unique(merged[mask & (merged > 0)]).tolist():
            pairs.append(f"{names[under]!r} and {names[value]!r}")
        merged[mask] = value
    labels = replace(layers[0], values=merged)
    for value in np.flatnonzero((np.asarray(sizes) > 0) & ~labels.counts.any(axis=0)).tolist():
        if value:
            raise InputError(f"the segment {names[value]!r} lies wholly under others that overlap it: remove one")
    return labels, f"the segments {', '.join(pairs)} overlap" if pairs else ""
