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
from sparsight.ct.region import candidate_region
from sparsight.ct.sampling import Case
from sparsight.ct.scan import LabelMap, Scan
from sparsight.errors import InputError, naming
from sparsight.plugin.ct_layers import labels_of, scan_of
from sparsight.plugin.ct_results import painted_in, region_of
from sparsight.plugin.derived import DRAFT, RESULT, is_derived
from sparsight.progress import Progress
from sparsight.workflows.batch import Input
from sparsight.workflows.ct_training import cohort_cases, labelled_inputs, train


class Pair(NamedTuple):
    """A scan and labels of it. Of a result, `corrections_only` takes the slices that the user has painted on."""

    image: Image
    labels: Labels
    corrections_only: bool = False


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

    def lesson(self, image: Image) -> LabelMap | None:
        """A copy of all the labels that are taught on a scan, as one. The user's own lie over computed ones."""
        pairs = [pair for pair in self.pairs if pair.image is image]
        pairs.sort(key=lambda pair: (not is_derived(pair.labels, DRAFT), not is_derived(pair.labels, RESULT)))
        layers = [labels_of(pair.labels, image) for pair in pairs]
        classes = merged_classes(each.classes or self.unnamed for each in layers)
        if not layers:
            return None
        merged, corrections = np.zeros_like(layers[0].values), []
        for pair, labels in zip(pairs, layers, strict=True):
            values, painted = renumbered(labels, classes, self.unnamed).values, painted_in(pair.labels, image)
            taught = values > 0
            if painted is not None and is_derived(pair.labels, RESULT):
                corrections.append((values, painted))
                taught &= painted.any(axis=(1, 2), keepdims=True) | (not pair.corrections_only)
            np.copyto(merged, values, where=taught)
        for values, painted in corrections:
            np.copyto(merged, values, where=painted & (values > 0))
        return LabelMap(merged, layers[0].grid, classes) if merged.any() else None

    def job(self, viewer: ViewerModel) -> Callable[[Progress], CtModel]:
        """Training on everything as it is now, to be run in any thread."""
        cohort, stored, unnamed, options = self.cohort, list(self.stored), self.unnamed, self.options
        names = {pair.image: pair.labels.name for pair in self.pairs}
        lessons = {image: lesson for image in names if (lesson := self.lesson(image))}
        if not (lessons or cohort or stored):
            raise InputError(f"{', '.join(names.values())}: is empty: paint some of each class")
        shown = [(names[image], scan_of(image), lesson, region_of(viewer, image)) for image, lesson in lessons.items()]

        def run(progress: Progress) -> CtModel:
            inputs = stored + (labelled_inputs(cohort) if cohort else [])
            cases, classes = cohort_cases(inputs, unnamed.values(), [each.classes for each in lessons.values()])
            own = [partial(_case, *each, classes) for each in shown]
            return train([*own, *cases], classes=classes, progress=progress, **options)

        return run


def _case(name: str, scan: Scan, labels: LabelMap, region: np.ndarray | None, classes: dict[int, str]) -> Case:
    with naming(name):
        return Case(scan, renumbered(labels, classes, {}), candidate_region(scan) if region is None else region, name)
