"""Labels as they were at one moment, for another thread to work on. No Qt.

A copy of a thin-slice stack would hold the window up. Labels are mostly runs, and compress faster than they copy.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import imagecodecs
import numpy as np
from napari.layers import Image, Labels

from sparsight.ct.grid import Grid
from sparsight.ct.scan import LabelMap, as_labels
from sparsight.errors import naming
from sparsight.plugin.ct_layers import CLASSES, PROVENANCE, as_stack, held, layer_grid, lies_on

BASELINE = "sparsight.baseline"


@dataclass(frozen=True)
class Frozen:
    """A stack, compressed plane by plane. Two are equal if their stacks were."""

    planes: tuple[bytes, ...]
    shape: tuple[int, ...]
    dtype: np.dtype

    @classmethod
    def of(cls, data: Any) -> Self:
        stack = as_stack(data)
        planes = (bytes(imagecodecs.lz4_encode(plane.tobytes(), header=True)) for plane in stack)
        return cls(tuple(planes), stack.shape, stack.dtype)

    def plane(self, index: int) -> np.ndarray:
        return np.frombuffer(imagecodecs.lz4_decode(self.planes[index], header=True), self.dtype).reshape(
            self.shape[1:]
        )

    def thawed(self) -> np.ndarray:
        stack = np.empty(self.shape, self.dtype)
        for index in range(len(stack)):
            stack[index] = self.plane(index)
        return stack

    def changed_since(self, earlier: "Frozen") -> list[int]:
        """The indices of the planes that differ from those of a stack of the same shape."""
        return [index for index, plane in enumerate(self.planes) if plane != earlier.planes[index]]


Marks = Mapping[int, np.ndarray]
"""Where the user has painted, for each plane of a layer that has any painting."""


@dataclass(frozen=True, eq=False)
class Baseline:
    """A layer of computed labels as it was last filled, and what had been painted in it by then."""

    values: Frozen
    marks: Marks

    def marks_in(self, now: Frozen) -> Marks:
        changed = {index: now.plane(index) != self.values.plane(index) for index in now.changed_since(self.values)}
        return {**self.marks, **{i: new | self.marks.get(i, False) for i, new in changed.items() if new.any()}}


def baseline_of(layer: Labels) -> Baseline | None:
    """None unless the layer holds computed labels."""
    baseline = layer.metadata.get(BASELINE)
    return baseline if baseline and baseline.values.shape == (1, *layer.data.shape)[-3:] else None


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A labels layer, with its `grid` and the `scan_grid` of the image that it belongs to."""

    name: str
    values: Frozen
    baseline: Baseline | None
    grid: Grid
    scan_grid: Grid
    classes: Mapping[int, str]
    provenance: Mapping[str, Any]

    @classmethod
    def of(cls, layer: Labels, image: Image) -> Self:
        scan_grid = layer_grid(image)
        grid = scan_grid if lies_on(layer, image) else layer_grid(layer)
        classes, provenance = (layer.metadata.get(key, {}) for key in (CLASSES, PROVENANCE))
        return cls(layer.name, Frozen.of(layer.data), baseline_of(layer), grid, scan_grid, classes, provenance)

    def labels(self) -> LabelMap:
        """On the scan's grid."""
        with naming(self.name):
            labels = LabelMap(
                as_labels(held(self.values.thawed(), self.grid)), self.grid, self.classes, self.provenance
            )
            return labels if self.grid is self.scan_grid else labels.on(self.scan_grid)

    def marks(self) -> Marks:
        return self.baseline.marks_in(self.values) if self.baseline else {}

    def painted(self) -> np.ndarray | None:
        """The (slice, row, column) voxels that the user has painted over computed labels. None in any other layer."""
        if self.baseline is None:
            return None
        painted = np.zeros(self.values.shape, bool)
        for index, marks in self.marks().items():
            painted[index] = marks
        return held(painted, self.scan_grid)
