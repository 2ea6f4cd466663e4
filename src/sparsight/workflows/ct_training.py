"""Training a CT model."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from sparsight.ct.checks import PIXEL_MM, Experience
from sparsight.ct.classes import DEFAULT_CLASSES, merged_classes, numbered_classes, renumbered
from sparsight.ct.head import Head
from sparsight.ct.model import CtModel
from sparsight.ct.region import candidate_region
from sparsight.ct.sampling import Case, Cases
from sparsight.ct.scan import Scan
from sparsight.ct.segmenters import SEGMENTERS, SegmenterSettings, default_method
from sparsight.errors import InputError, naming
from sparsight.io.files import PathLike
from sparsight.io.scans import read_label_layers, read_labels, read_scan
from sparsight.progress import Progress, silent
from sparsight.threads import thread_map
from sparsight.workflows.batch import Input, cohort_inputs

CT_COLUMNS = ("labels", "mask", "series", "patient", "group", "date", "timepoint")


def settings_for(method: str, preset: str = "default", changes: Mapping[str, Any] | None = None) -> SegmenterSettings:
    """The checked settings of a method."""
    if method not in SEGMENTERS:
        raise InputError(f"there is no method {method!r}; choose from {', '.join(SEGMENTERS)}")
    return SEGMENTERS[method].SETTINGS.create(preset, changes)


def train(
    cases: Cases,
    *,
    method: str | None = None,
    preset: str = "default",
    settings: Mapping[str, Any] | None = None,
    classes: Mapping[int, str] = DEFAULT_CLASSES,
    progress: Progress = silent,
) -> CtModel:
    """Train on cases whose labels are all numbered as `classes` are.

    Parameters
    ----------
    cases
        A function that returns a `Case` for each scan, as `cohort_cases` gives.
    settings
        Changes to the preset, by name.
    """
    method = method or default_method(preset)
    chosen = settings_for(method, preset, settings)
    if not cases:
        raise InputError("there is no labelled scan to train on")
    seen: dict[int, Experience] = {}

    def noted(index: int) -> Case:
        case = cases[index]()
        if index not in seen:
            with naming(case.name):
                seen[index] = Experience.of(Head(case.scan, case.region, PIXEL_MM))
        return case

    segmenter = SEGMENTERS[method].fit(
        [partial(noted, index) for index in range(len(cases))], classes, chosen, progress
    )
    return CtModel(method, len(cases), Experience.joined(seen.values()), segmenter)


def train_on_cohort(cohort: PathLike, *, class_names: Iterable[str] = (), **options: Any) -> CtModel:
    """Train on the labelled rows of a table. `class_names` names the labels 1, 2, 3 and so on in files that do not.

    The other options are those of `train`.
    """
    cases, classes = cohort_cases(labelled_inputs(cohort), class_names)
    return train(cases, classes=classes, **options)


def labelled_inputs(cohort: PathLike) -> list[Input]:
    """The rows of a CT cohort that have labels."""
    inputs = [each for each in cohort_inputs(cohort, ["image", "labels"], CT_COLUMNS) if each.file("labels")]
    if not inputs:
        raise InputError(f"{cohort}: no row has labels")
    return inputs


def cohort_cases(
    inputs: list[Input], class_names: Iterable[str] = (), others: Iterable[Mapping[int, str]] = ()
) -> tuple[Cases, dict[int, str]]:
    """A loader for each row, and the numbering that their labels and the `others` are brought to."""
    unnamed = numbered_classes(class_names) or DEFAULT_CLASSES
    namings = thread_map(lambda each: read_label_layers(each.file("labels") or "")[0].classes or unnamed, inputs)
    classes = merged_classes([*namings, *others])

    def load(each: Input) -> Case:
        scan, region = load_scan_and_region(each)
        labels = read_labels(each.file("labels") or "", on=scan.grid, overlaps=True)
        return Case(scan, renumbered(labels, classes, unnamed), region, str(each.file("labels")))

    return [partial(load, each) for each in inputs], classes


def load_scan_and_region(each: Input, series: str | None = None) -> tuple[Scan, np.ndarray]:
    """An input's scan, with the region in its ``mask`` column or else the one that we find."""
    scan = read_scan(each.path, each.row.get("series") or series)
    region = given_region(each, scan)
    with naming(each.path):
        return scan, candidate_region(scan) if region is None else region


def given_region(each: Input, scan: Scan) -> np.ndarray | None:
    """The region in an input's ``mask`` column."""
    mask = each.file("mask")
    return read_labels(mask, on=scan.grid).values > 0 if mask else None
