"""Training pixels from a whole cohort."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sparsight.ct.classes import name_of
from sparsight.ct.head import Head
from sparsight.ct.painting import KINDS, paint_collection, paint_decoys
from sparsight.ct.sampling import Case, Cases, Features, Samples, draw_samples
from sparsight.ct.segmenters.base import SegmenterSettings
from sparsight.errors import naming
from sparsight.progress import Progress
from sparsight.threads import thread_map

KEPT_CASES = 12
"""A cohort of up to so many stays in memory from one draw to the next. A larger one is read again."""

PAINTED_SHARE = 0.2
"""Pixels drawn from each painted copy of a scan, for each one drawn from the scan itself."""

PAINTERS: list[Callable[..., Any]] = [*(partial(paint_collection, kind=kind) for kind in KINDS), paint_decoys]


@dataclass(frozen=True)
class _View:
    """A training scan as it is, or with a painted collection."""

    features: Features
    labels: dict[int, np.ndarray]
    share: float
    group: int

    @property
    def has_whole_slices(self) -> bool:
        inside = sum(np.count_nonzero(self.features.head.plane(z).inside) for z in self.labels)
        return bool(sum(map(np.count_nonzero, self.labels.values())) > 0.5 * inside)


@dataclass
class Lessons:
    """Draws as many pixels from each case. With `keep`, the first draw's work serves a second."""

    cases: Cases
    names: Mapping[int, str]
    settings: SegmenterSettings
    paint: bool = False
    proportion: float = 0.5
    keep: bool = False
    has_whole_slices: bool = field(default=False, init=False)
    """Whether any case drawn so far is labelled all over its slices, and not in strokes."""
    _kept: dict[int, _View] = field(default_factory=dict)

    def draw(
        self,
        describe: Callable[[Head], Features],
        progress: Progress,
        then: Callable[[Features], Features] | None = None,
    ) -> Samples:
        """Samples with the features ``describe(head)``, or ``then(describe(head))``."""

        def draw_case(index: int) -> list[Samples]:
            own = self._kept.pop(index, None) or self._view(self.cases[index](), describe)
            if self.keep and then is None and len(self.cases) <= KEPT_CASES:
                self._kept[index] = own
            # A second draw paints anew, so that it shows a first pass's errors on collections it has not seen.
            rng = np.random.default_rng([self.settings.seed, own.group, then is None])
            views = [own, *self._painted(own, describe, rng)]
            count = self.settings.samples / len(self.cases) / sum(view.share for view in views)
            drawn = []
            for view in views:
                features = then(view.features) if then else view.features
                drawn.append(draw_samples(features, view.labels, count * view.share, self.proportion, view.group, rng))
            return drawn

        by_case = thread_map(draw_case, range(len(self.cases)), progress, "Describing the training scans")
        # Painting enriches a class that the user has labelled. It must not bring in one.
        labelled = np.concatenate([np.unique(case[0].labels) for case in by_case])
        return Samples.joined([each for case in by_case for each in case if np.isin(each.labels, labelled).all()])

    def _view(self, case: Case, describe: Callable[[Head], Features]) -> _View:
        with naming(case.name):
            head = Head(case.scan, case.region, self.settings.pixel_mm)
            view = _View(describe(head), case.working_labels(head), 1.0, case.fingerprint)
        if view.has_whole_slices:
            self.has_whole_slices = True
        return view

    def _painted(self, own: _View, describe: Callable[[Head], Features], rng: np.random.Generator) -> Iterator[_View]:
        collections = self.settings.collections({value: name_of(value, self.names) for value in range(1, 256)})
        # Among a few strokes, a whole painted collection would have nothing to be told from.
        if self.paint and len(collections) == 1 and own.has_whole_slices:
            for paint in PAINTERS:
                head, labels = paint(own.features.head, own.labels, collections[0], rng=rng)
                if any(plane.any() for plane in labels.values()):
                    yield _View(describe(head), labels, PAINTED_SHARE, own.group)
