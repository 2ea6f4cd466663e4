"""A trained slide model, and its verdict on a slide."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from sparsight.hashing.functions import AnchorKernel, HashFunctions
from sparsight.slides.classifiers import CLASSIFIERS, SlideClassifier
from sparsight.slides.descriptors.base import Batches


@dataclass(frozen=True, eq=False)
class Verdict:
    """A slide's class, and how each cell bore on it.

    Attributes
    ----------
    codes : (cells,) array
    histogram : (codes,) array
    scores : (classes,) array
        Log odds: the classifier's bias plus ``histogram @ evidence``.
    evidence : (codes, classes) array
        What one cell with each code has added to each score.
    """

    classes: tuple[str, ...]
    codes: np.ndarray
    histogram: np.ndarray
    scores: np.ndarray
    evidence: np.ndarray

    @property
    def label(self) -> str:
        return self.classes[int(self.scores.argmax())]

    @property
    def probabilities(self) -> dict[str, float]:
        return dict(zip(self.classes, special.softmax(self.scores).tolist(), strict=True))

    @property
    def code_weights(self) -> np.ndarray:
        """What a cell with each code adds to the lead of the winning class over the next."""
        second, first = np.argsort(self.scores)[-2:]
        return self.evidence[:, first] - self.evidence[:, second]


@dataclass(frozen=True, eq=False)
class SlideModel:
    """A classifier, with what it must know about the slides that it is given.

    Attributes
    ----------
    cell_source : str
        Whether it learned from detected or from supplied cells.
    assumed_mpp : float or None
        The pixel size that was estimated for training slides that had none.
    """

    KIND: ClassVar[str] = "slide model"

    method: str
    classes: tuple[str, ...]
    labelled_slides: int
    unlabelled_slides: int
    cell_source: str
    assumed_mpp: float | None
    classifier: SlideClassifier

    @staticmethod
    def parts() -> Iterable[type]:
        return [AnchorKernel, HashFunctions, *CLASSIFIERS.values(), *(each.SETTINGS for each in CLASSIFIERS.values())]

    def judge(self, batches: Batches, count: int) -> Verdict:
        """Classify a slide from the descriptors of its `count` cells, holding one batch of them at a time."""
        codes = np.zeros(count, np.int16)
        for cells, rows in batches:
            codes[cells] = self.classifier.encode(rows)
        histogram = np.bincount(codes, minlength=self.classifier.code_count)
        return Verdict(self.classes, codes, histogram, *self.classifier.decide(histogram))

    def __str__(self) -> str:
        slides = f"{self.labelled_slides} labelled and {self.unlabelled_slides} unlabelled slides"
        return f"{self.method} on {self.classifier.settings.descriptor}, {slides}: {', '.join(self.classes)}"
