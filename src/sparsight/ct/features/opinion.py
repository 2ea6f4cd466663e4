"""Features for a second look: where a first pass saw a collection, and how bright it was there."""

from collections.abc import Callable

import numpy as np

from sparsight.ct.features.context import NEIGHBOUR_MM, Context, squash
from sparsight.ct.features.unrolled import DEPTH_MM, by_cell, greatest_beyond
from sparsight.filters import smooth, smooth_within
from sparsight.threads import thread_map


class SliceOpinion:
    """The first pass's probabilities on one slice, and summaries of those of the `collections`."""

    def __init__(self, context: Context, z: int, probabilities: np.ndarray, collections: np.ndarray) -> None:
        probability = probabilities[collections].sum(axis=0)
        here, pixel_mm = context.slice(z), context.head.pixel_mm
        inside = here.plane.inside.astype(np.float32)
        self.means = [*probabilities, *(smooth_within(probability, inside, mm / pixel_mm) for mm in (4, 10))]
        self.narrow, self.wide, self.widest = here.unrolled.means(probability, 1, 3, 8)
        sure = np.square(probability) * (here.plane.depth_mm > 1.5)
        self.sure_and_hu = smooth(np.array([sure, sure * here.means[1]]), 12 / pixel_mm)


class Opinion:
    """Context features, then those from `first_pass`, which gives a slice's (class, row, column) probabilities.

    `collections` is true for the classes that lie against the skull.
    """

    def __init__(self, context: Context, first_pass: Callable[[int], np.ndarray], collections: np.ndarray) -> None:
        self.context, self.head = context, context.head
        self._first_pass, self._collections = first_pass, collections
        self._slices: dict[int, SliceOpinion] = {}

    def slice(self, z: int) -> SliceOpinion:
        if z not in self._slices:
            self._slices[z] = SliceOpinion(self.context, z, self._first_pass(z), self._collections)
        return self._slices[z]

    def at(self, z: int, pixels: np.ndarray) -> np.ndarray:
        # From the outside in, so that threads seldom need the same plane at once.
        nearby = [*(self.head.neighbour(z, steps * NEIGHBOUR_MM) for steps in (-2, 2, -1, 1)), z]
        thread_map(self.slice, dict.fromkeys(nearby))
        (far_below, far_above, below, above, here), context = map(self.slice, nearby), self.context.slice(z)
        sure, total = np.sum(
            [each.sure_and_hu.reshape(2, -1).take(pixels, axis=1) for each in (below, here, above)], axis=0
        )
        trust, collection_hu = np.tanh(8 * sure), total / (sure + 1e-4)
        unlike = context.means[1].take(pixels) - collection_hu
        columns = [each.take(pixels) for each in here.means]
        columns += [trust, trust * np.exp(-np.abs(unlike) / 5), trust * squash(unlike), trust * squash(collection_hu)]

        thickness = here.narrow.sum(axis=1, keepdims=True)
        next_thickness = (below.wide + above.wide).sum(axis=1, keepdims=True) / 2
        around = sum(each.widest[:, 1:6] for each in (far_below, below, here, above, far_above))
        tables = [
            *(here.wide, here.widest, greatest_beyond(here.narrow), np.minimum.accumulate(here.narrow, axis=1)),
            *(np.minimum(below.wide, above.wide), np.maximum(below.wide, above.wide), far_below.wide + far_above.wide),
            *(np.tanh((thickness - DEPTH_MM) / 3), np.tanh((next_thickness - DEPTH_MM) / 3), np.tanh(thickness / 6)),
            np.sqrt(np.mean(around, axis=1, keepdims=True)),
        ]
        own = np.array(columns, np.float32).T
        return np.hstack([*self.context.parts(z, pixels), own, context.unrolled.look_up(by_cell(tables), pixels)])
