"""How far to trust a slide model that has just been trained, and which slides to label next."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sparsight.progress import Progress, silent
from sparsight.slides.classifiers.base import UNLABELLED
from sparsight.slides.model import SlideModel, Verdict
from sparsight.threads import thread_map
from sparsight.workflows.slide_training import DescribedCohort

MOST_FOLDS = 20
"""With more labelled groups than this, several are left out together."""

SUGGESTIONS = 5


@dataclass(frozen=True)
class Assessment:
    """Balanced accuracy on labelled groups that were left out in turn, with its 95% interval.

    It is NaN unless each class has two labelled groups. `missed` are the slides that were wrong then.
    """

    accuracy: float
    low: float
    high: float
    groups: int
    missed: tuple[str, ...]
    label_next: tuple[str, ...]

    def __str__(self) -> str:
        if np.isnan(self.accuracy):
            return "Accuracy is unknown: label two patients or more of each class."
        return (
            f"Accuracy {self.accuracy:.0%} (95% interval {self.low:.0%} to {self.high:.0%}), "
            f"leaving out each of {self.groups} labelled groups."
        )


def assess(cohort: DescribedCohort, model: SlideModel, progress: Progress = silent) -> Assessment:
    """Train again without each labelled group, its unlabelled slides included, and classify that group."""
    slides = pd.DataFrame({"group": [case.group for case in cohort.cases], "label": [bag.label for bag in cohort.bags]})
    known = slides[slides["label"] != UNLABELLED]
    groups, label_next = known.sort_values(["label", "group"])["group"].unique(), _label_next(cohort, model)
    folds = [groups[start::MOST_FOLDS] for start in range(min(len(groups), MOST_FOLDS))]
    if any(known["label"][~known["group"].isin(fold)].nunique() < len(cohort.classes) for fold in folds):
        return Assessment(np.nan, np.nan, np.nan, len(groups), (), label_next)

    def held_out(fold: np.ndarray) -> pd.Series:
        without = cohort.fit(np.flatnonzero(~slides["group"].isin(fold)).tolist())
        tested = known["label"][known["group"].isin(fold)]
        return tested == [_verdict(without, cohort, row).scores.argmax() for row in tested.index]

    right = pd.concat(thread_map(held_out, folds, progress, "Estimating the accuracy")).sort_index()
    # A patient's slides are not independent, so each group counts once in each of its classes.
    by_class = right.groupby([known["label"], known["group"]]).mean().groupby("label").agg(["sum", "size"])
    hits, count = by_class.to_numpy(float).T
    draws = np.random.default_rng(0).beta(hits + 0.5, count - hits + 0.5, (20_000, len(hits))).mean(axis=1)
    accuracy, (low, high) = float(np.mean(hits / count)), np.percentile(draws, [2.5, 97.5]).tolist()
    missed = tuple(cohort.cases[row].name for row in right.index[~right])
    return Assessment(accuracy, min(low, accuracy), max(high, accuracy), len(groups), missed, label_next)


def _verdict(model: SlideModel, cohort: DescribedCohort, row: int) -> Verdict:
    cells = cohort.bags[row].cells
    return model.judge(iter([(np.arange(len(cells)), cells)]), len(cells))


def _label_next(cohort: DescribedCohort, model: SlideModel) -> tuple[str, ...]:
    """Among the doubtful unlabelled slides, those least like any that is labelled or chosen already."""
    unlabelled = [row for row, bag in enumerate(cohort.bags) if bag.label == UNLABELLED]
    sureness = {row: max(_verdict(model, cohort, row).probabilities.values()) for row in unlabelled}
    candidates = sorted(unlabelled, key=sureness.__getitem__)[: 3 * SUGGESTIONS]
    means = np.array([bag.mean for bag in cohort.bags])
    means /= means.std(axis=0) + 1e-9
    covered, chosen = sorted({*range(len(means))} - {*unlabelled}), list[int]()
    while candidates and len(chosen) < SUGGESTIONS:
        novelty = [np.linalg.norm(means[covered + chosen] - means[row], axis=1).min() for row in candidates]
        chosen.append(
            candidates[
                int(np.argmax([(1 - sureness[row]) * each for row, each in zip(candidates, novelty, strict=True)]))
            ]
        )
        candidates = [row for row in candidates if cohort.cases[row].group != cohort.cases[chosen[-1]].group]
    return tuple(cohort.cases[row].name for row in chosen)
