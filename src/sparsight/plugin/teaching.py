"""What a viewer's CT widgets train on. No Qt."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels

from sparsight.ct.classes import DEFAULT_CLASSES, merged_classes, renumbered
from sparsight.ct.model import CtModel
from sparsight.ct.sampling import Case
from sparsight.ct.scan import LabelMap, Scan
from sparsight.errors import InputError, naming
from sparsight.plugin.ct_layers import scan_of
from sparsight.plugin.ct_results import region_in, region_now
from sparsight.plugin.derived import DRAFT, RESULT, is_derived
from sparsight.plugin.snapshots import Snapshot
from sparsight.progress import Progress
from sparsight.workflows.batch import Input
from sparsight.workflows.ct_training import cohort_cases, labelled_inputs, train


class Pair(NamedTuple):
    """A scan and labels of it. Of a result, `corrections_only` takes the slices that the user has painted on."""

    image: Image
    labels: Labels
    corrections_only: bool = False


@dataclass(frozen=True, eq=False)
class Lesson:
    """A scan's layers from the bottom up, each with whether it is a result, and whether only its corrections count."""

    parts: list[tuple[Snapshot, bool, bool]]
    unnamed: Mapping[int, str]

    def merged(self) -> LabelMap | None:
        """The layers as one, or None if they are empty. The user's own labels lie over computed ones."""
        if not self.parts:
            return None
        classes = merged_classes(layer.classes or self.unnamed for layer, _, _ in self.parts)
        grid = self.parts[0][0].scan_grid
        merged, corrections = np.zeros(grid.shape, np.uint8), []
        for layer, is_result, corrections_only in self.parts:
            values = renumbered(layer.labels(), classes, self.unnamed).values
            taught = values > 0
            if is_result and (painted := layer.painted()) is not None:
                corrections.append((values, painted))
                taught &= painted.any(axis=(1, 2), keepdims=True) | (not corrections_only)
            np.copyto(merged, values, where=taught)
        for values, painted in corrections:
            np.copyto(merged, values, where=painted & (values > 0))
        return LabelMap(merged, grid, classes) if merged.any() else None


@dataclass
class Teaching:
    """Open layers, a cohort table, a study's other scans, and the options of `train`.

    `unnamed` gives the classes of labels that carry no names.
    """

    pairs: list[Pair] = field(default_factory=list)
    cohort: str = ""
    stored: list[Input] = field(default_factory=list)
    unnamed: Mapping[int, str] = field(default_factory=DEFAULT_CLASSES.copy)
    options: Mapping[str, Any] = field(default_factory=dict)

    def add(self, pair: Pair) -> None:
        """Add a pair. Once a whole layer is taught, its corrections are too."""
        if pair._replace(corrections_only=False) not in self.pairs:
            self.pairs = [*(each for each in self.pairs if each[:2] != pair[:2]), pair]

    def forget_closed(self, viewer: ViewerModel) -> None:
        self.pairs = [pair for pair in self.pairs if pair.image in viewer.layers and pair.labels in viewer.layers]

    def lesson(self, image: Image, taken: Mapping[Labels, Snapshot] | None = None) -> Lesson:
        """All the labels that are taught on a scan, as they are now. Some layers may have been `taken` already."""
        pairs = [pair for pair in self.pairs if pair.image is image]
        pairs.sort(key=lambda pair: (not is_derived(pair.labels, DRAFT), not is_derived(pair.labels, RESULT)))
        parts = [
            ((taken or {}).get(layer) or Snapshot.of(layer, image), is_derived(layer, RESULT), corrections_only)
            for _, layer, corrections_only in pairs
        ]
        return Lesson(parts, self.unnamed)

    def job(self, viewer: ViewerModel) -> Callable[[Progress], CtModel]:
        """Training on everything as it is now, to be run in any thread."""
        cohort, stored, unnamed, options = self.cohort, list(self.stored), self.unnamed, self.options
        names = {pair.image: pair.labels.name for pair in self.pairs}
        shown = [(name, scan_of(image), self.lesson(image), region_now(viewer, image)) for image, name in names.items()]

        def run(progress: Progress) -> CtModel:
            taught = [
                (name, scan, labels, region) for name, scan, lesson, region in shown if (labels := lesson.merged())
            ]
            if not (taught or cohort or stored):
                raise InputError(f"{', '.join(names.values())}: is empty: paint some of each class")
            inputs = stored + (labelled_inputs(cohort) if cohort else [])
            cases, classes = cohort_cases(inputs, unnamed.values(), [labels.classes for _, _, labels, _ in taught])
            own = [partial(_case, *each, classes) for each in taught]
            return train([*own, *cases], classes=classes, progress=progress, **options)

        return run


def _case(name: str, scan: Scan, labels: LabelMap, region: Snapshot | None, classes: dict[int, str]) -> Case:
    with naming(name):
        return Case(scan, renumbered(labels, classes, {}), region_in(region, scan), name)
