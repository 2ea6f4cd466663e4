"""Training a slide model."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sparsight.errors import InputError, naming
from sparsight.io.files import PathLike
from sparsight.names import class_key
from sparsight.progress import Progress, silent, stage
from sparsight.slides.classifiers import CLASSIFIERS, DEFAULT_METHOD, Bag, ClassifierSettings
from sparsight.slides.classifiers.base import UNLABELLED
from sparsight.slides.model import SlideModel
from sparsight.slides.scale import rounded_mpp
from sparsight.workflows.batch import cohort_inputs, spread_over
from sparsight.workflows.slide_cases import MOST_CACHED_CELLS, SLIDE_COLUMNS, OpenCase, SlideCase

NO_LABEL = ("", "na", "n/a", "nan", "#n/a", "?", "-")
"""What people and their programs write where there is no label."""


def settings_for(method: str, preset: str = "default", changes: Mapping[str, Any] | None = None) -> ClassifierSettings:
    """The checked settings of a method."""
    if method not in CLASSIFIERS:
        raise InputError(f"there is no method {method!r}; choose from {', '.join(CLASSIFIERS)}")
    return CLASSIFIERS[method].SETTINGS.create(preset, changes)


def cohort_cases(cohort: PathLike, mpp: float | None = None) -> list[SlideCase]:
    """The slides of a table with the columns ``image`` and ``label``."""
    return [SlideCase.from_input(each, mpp) for each in cohort_inputs(cohort, ["image", "label"], SLIDE_COLUMNS)]


def class_names(cases: Sequence[SlideCase]) -> dict[str, str]:
    """Each class's spelling, by its `class_key`, in the order of the keys."""
    spellings = sorted(" ".join(case.label.split()) for case in cases if class_key(case.label) not in NO_LABEL)
    return dict(sorted({class_key(name): name for name in spellings}.items()))


def train(
    cases: Sequence[SlideCase],
    *,
    method: str = DEFAULT_METHOD,
    preset: str = "default",
    settings: Mapping[str, Any] | None = None,
    progress: Progress = silent,
    notify: Callable[[str], object] = lambda note: None,
) -> SlideModel:
    """Train on labelled and unlabelled slides. `notify` hears of slides left out and sizes assumed."""
    chosen, classes = settings_for(method, preset, settings), class_names(cases)
    if len(classes) < 2:
        raise InputError(f"label slides of at least two classes, not {len(classes)}")
    usual_mpp = _usual_mpp(cases, stage(progress, 0, 0.15))
    if usual_mpp:
        notify(f"Slides without a pixel size are taken at {usual_mpp:.2f} µm, estimated from their nuclei.")

    def bag_of(case: SlideCase) -> tuple[Bag | None, str]:
        key = class_key(case.label)
        with naming(case.path or case.name):
            return _bag(OpenCase(case, usual_mpp), list(classes).index(key) if key in classes else UNLABELLED, chosen)

    described = spread_over(bag_of, cases, stage(progress, 0.15, 0.85), "Describing cells")
    for case, (bag, _) in zip(cases, described, strict=True):
        if bag is None:
            notify(f"{case.name} is left out: it has fewer than {chosen.fewest_cells} cells.")
    bags = sorted((bag for bag, _ in described if bag), key=lambda bag: (bag.label, bag.mean.tobytes()))
    labels = [bag.label for bag in bags]
    for index, name in enumerate(classes.values()):
        if index not in labels:
            raise InputError(f"no slide labelled {name} has {chosen.fewest_cells} cells or more")
    sources = {source for bag, source in described if bag}
    if len(sources) > 1:
        raise InputError("some slides have supplied cells and some detected ones: give cells for all, or for none")
    classifier = CLASSIFIERS[method].fit(bags, chosen, stage(progress, 0.85, 1))
    unlabelled = labels.count(UNLABELLED)
    names = tuple(classes.values())
    return SlideModel(method, names, len(bags) - unlabelled, unlabelled, sources.pop(), usual_mpp, classifier)


def _usual_mpp(cases: Sequence[SlideCase], progress: Progress) -> float | None:
    """One pixel size for the slides that have none: each one's own would hide how large its nuclei are."""

    def estimate(case: SlideCase) -> float:
        opened = OpenCase(case)
        return np.nan if opened.slide.mpp else opened.estimated_mpp

    estimates = np.array(spread_over(estimate, cases, progress, "Opening slides"))
    return rounded_mpp(float(np.nanmedian(estimates))) if np.isfinite(estimates).any() else None


def _bag(opened: OpenCase, label: int, settings: ClassifierSettings) -> tuple[Bag | None, str]:
    cells = opened.points(settings)
    if len(cells) < settings.fewest_cells:
        return None, cells.source
    # Which cells are described must not depend on the seed, or the cache would serve only one.
    rng = np.random.default_rng(zlib.crc32(cells.xy.tobytes()))
    xy = cells.xy[np.sort(rng.permutation(len(cells))[:MOST_CACHED_CELLS])]
    _, rows = next(opened.describe(xy, settings.descriptor))
    drawn = np.random.default_rng([settings.seed, int(rng.integers(2**31))]).permutation(len(rows))
    return Bag(rows[drawn[: settings.cells_per_slide]], rows.mean(axis=0, dtype=float), label), cells.source
