"""Training a slide model."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsight.errors import InputError, naming
from sparsight.io.files import PathLike
from sparsight.names import class_key
from sparsight.progress import Progress, silent, stage
from sparsight.slides.cells import DETECTED, Cells
from sparsight.slides.classifiers import CLASSIFIERS, DEFAULT_METHOD, Bag, ClassifierSettings
from sparsight.slides.classifiers.base import UNLABELLED
from sparsight.slides.descriptors.base import stacked
from sparsight.slides.model import SlideModel
from sparsight.slides.scale import rounded_mpp
from sparsight.workflows.batch import cohort_inputs, spread_over
from sparsight.workflows.slide_cases import SLIDE_COLUMNS, SlideCase
from sparsight.workflows.slide_steps import OpenCase

MOST_DESCRIBED = 2000
"""Training looks at no more of a slide's cells than this."""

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
    is_graded = any(case.label.strip().startswith("+") for case in cases)  # then a minus is a grade
    blanks = {*NO_LABEL} - ({"-"} if is_graded else set())
    spellings = sorted(" ".join(case.label.split()) for case in cases if class_key(case.label) not in blanks)
    return dict(sorted({class_key(name): name for name in spellings}.items()))


@dataclass(frozen=True, eq=False)
class DescribedCohort:
    """The slides that have enough cells, each with its `Bag`, and all else that a model needs."""

    method: str
    settings: ClassifierSettings
    classes: tuple[str, ...]
    cases: list[SlideCase]
    bags: list[Bag]
    cell_source: str
    usual_mpp: float | None

    def fit(self, rows: Sequence[int] | None = None, progress: Progress = silent) -> SlideModel:
        """Train on all the slides, or on some."""
        bags = self.bags if rows is None else [self.bags[row] for row in rows]
        bags = sorted(bags, key=lambda bag: (bag.label, bag.mean.tobytes()))
        unlabelled = sum(bag.label == UNLABELLED for bag in bags)
        classifier = CLASSIFIERS[self.method].fit(bags, self.settings, progress)
        return SlideModel(
            self.method, self.classes, len(bags) - unlabelled, unlabelled, self.cell_source, self.usual_mpp, classifier
        )


def train(cases: Sequence[SlideCase], *, progress: Progress = silent, **options: Any) -> SlideModel:
    """Train on labelled and unlabelled slides. The options are those of `describe_cohort`."""
    return describe_cohort(cases, progress=stage(progress, 0, 0.85), **options).fit(None, stage(progress, 0.85, 1))


def describe_cohort(
    cases: Sequence[SlideCase],
    *,
    method: str = DEFAULT_METHOD,
    preset: str = "default",
    settings: Mapping[str, Any] | None = None,
    progress: Progress = silent,
    notify: Callable[[str], object] = lambda note: None,
) -> DescribedCohort:
    """Describe a sample of each slide's cells. `notify` hears of slides left out and sizes assumed."""
    chosen, classes = settings_for(method, preset, settings), class_names(cases)
    if len(classes) < 2:
        raise InputError(f"label slides of at least two classes, not {len(classes)}")
    usual_mpp = _usual_mpp(cases, stage(progress, 0, 0.15))
    if usual_mpp:
        notify(f"Slides without a pixel size are taken at {usual_mpp:.2f} µm, estimated from their nuclei.")

    def bag_of(case: SlideCase) -> tuple[Bag | None, str, set[str]]:
        key = class_key(case.label)
        with naming(case.path or case.name):
            opened = OpenCase(case, usual_mpp)
            cells = opened.points(chosen)[0]
            bag = _bag(opened, cells, list(classes).index(key) if key in classes else UNLABELLED, chosen)
        return bag, cells.source, {name for name in chosen.chosen_classes if cells.of_classes([name]).any()}

    bags, sources, seen = zip(*spread_over(bag_of, cases, stage(progress, 0.15, 1), "Describing cells"), strict=True)
    if unseen := [name for name in chosen.chosen_classes if not any(name in each for each in seen)]:
        raise InputError(
            f"no slide has a cell of the class {unseen[0]!r}; 'sparsight info' lists a cell file's classes"
        )
    kept = [row for row, bag in enumerate(bags) if bag]
    for row in sorted({*range(len(cases))} - {*kept}):
        notify(f"{cases[row].name} is left out: it has fewer than {chosen.fewest_cells} cells.")
    for index, name in enumerate(classes.values()):
        if all(bags[row].label != index for row in kept):
            raise InputError(f"no slide labelled {name} has {chosen.fewest_cells} cells or more")
    if len({sources[row] for row in kept}) > 1:
        detected = next(cases[row].name for row in kept if sources[row] == DETECTED)
        raise InputError(f"some slides have supplied cells, and {detected} has none: give cells for all, or for none")
    names, used = tuple(classes.values()), [cases[row] for row in kept]
    return DescribedCohort(method, chosen, names, used, [bags[row] for row in kept], sources[kept[0]], usual_mpp)


def _usual_mpp(cases: Sequence[SlideCase], progress: Progress) -> float | None:
    """One pixel size for the slides that have none: each one's own would hide how large its nuclei are."""

    def estimate(case: SlideCase) -> float:
        opened = OpenCase(case)
        return np.nan if opened.slide.mpp else opened.estimated_mpp

    estimates = np.array(spread_over(estimate, cases, progress, "Opening slides"))
    return rounded_mpp(float(np.nanmedian(estimates))) if np.isfinite(estimates).any() else None


def _bag(opened: OpenCase, cells: Cells, label: int, settings: ClassifierSettings) -> Bag | None:
    if len(cells) < settings.fewest_cells:
        return None
    # Which cells are described must not depend on the seed, or the cache would serve only one.
    rng = np.random.default_rng(zlib.crc32(cells.xy.tobytes()))
    xy = cells.xy[np.sort(rng.permutation(len(cells))[:MOST_DESCRIBED])]
    rows = stacked(opened.describe(xy, settings.descriptor))
    drawn = np.random.default_rng([settings.seed, int(rng.integers(2**31))]).permutation(len(rows))
    return Bag(rows[drawn[: settings.cells_per_slide]], rows.mean(axis=0, dtype=float), label)
