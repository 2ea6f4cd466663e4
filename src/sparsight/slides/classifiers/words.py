"""Bags of visual words from the keypoints of the whole image: the paper's baselines without cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from sparsight.hashing.functions import squared_distances
from sparsight.progress import Progress
from sparsight.settings import setting
from sparsight.slides.classifiers.base import Bag, ClassifierSettings, labelled

MOST_CLUSTERED = 20_000
NEAREST_ODDS = 20.0
"""Log odds for a unit of cosine similarity."""


@dataclass(frozen=True)
class WordSettings(ClassifierSettings):
    """Parameters of `LinearWords` and `NearestWords`."""

    descriptor: str = setting("sift", "What describes a keypoint.", choices=("sift", "hog"))
    cells_per_slide: int = setting(1000, "Keypoints drawn from each training slide.", limits=(10, 2000))
    words: int = setting(2000, "The size of the vocabulary.", limits=(2, 20_000))

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {"default": {}, "paper": {}}
    AT_KEYPOINTS: ClassVar[bool] = True


@dataclass(frozen=True, eq=False)
class _Words:
    """A keypoint's code is its nearest word."""

    SETTINGS: ClassVar[type[ClassifierSettings]] = WordSettings

    settings: WordSettings
    vocabulary: np.ndarray

    @property
    def code_count(self) -> int:
        return len(self.vocabulary)

    def encode(self, cells: np.ndarray) -> np.ndarray:
        return _nearest_words(cells, self.vocabulary)


@dataclass(frozen=True, eq=False)
class LinearWords(_Words):
    """A linear classifier on the unit-length histogram of words. `weights` is (words, classes)."""

    weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(cls, bags: Sequence[Bag], settings: WordSettings, progress: Progress) -> Self:
        from sparsight.hashing.histograms import HistogramClassifier

        vocabulary, histograms, classes = _bags_of_words(bags, settings)
        fitted = HistogramClassifier().fit(histograms, classes)
        return cls(settings, vocabulary, fitted.coef_.T, fitted.intercept_)

    def decide(self, histogram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        evidence = self.weights / np.linalg.norm(histogram)
        return histogram @ evidence + self.bias, evidence


@dataclass(frozen=True, eq=False)
class NearestWords(_Words):
    """The class of the labelled slide whose unit-length histogram of words is nearest."""

    examples: np.ndarray
    example_classes: np.ndarray

    @classmethod
    def fit(cls, bags: Sequence[Bag], settings: WordSettings, progress: Progress) -> Self:
        vocabulary, histograms, classes = _bags_of_words(bags, settings)
        return cls(settings, vocabulary, histograms / np.linalg.norm(histograms, axis=1, keepdims=True), classes)

    def decide(self, histogram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        by_class = (self.examples[self.example_classes == each] for each in np.unique(self.example_classes))
        nearest = np.array([examples[(examples @ histogram).argmax()] for examples in by_class])
        evidence = NEAREST_ODDS * nearest.T / np.linalg.norm(histogram)
        return histogram @ evidence, evidence


def _nearest_words(rows: np.ndarray, vocabulary: np.ndarray) -> np.ndarray:
    return squared_distances(rows, vocabulary).argmin(axis=1)


def _bags_of_words(bags: Sequence[Bag], settings: WordSettings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A vocabulary from all the slides, and the histogram and class of each labelled one."""
    from sklearn.cluster import KMeans

    rows = np.vstack([bag.cells[: max(1, MOST_CLUSTERED // len(bags))] for bag in bags])
    clusters = KMeans(min(settings.words, len(rows)), init="random", n_init=1, max_iter=5, random_state=settings.seed)
    vocabulary, known = clusters.fit(rows).cluster_centers_, labelled(bags)
    histograms = [np.bincount(_nearest_words(bag.cells, vocabulary), minlength=len(vocabulary)) for bag in known]
    return vocabulary, np.array(histograms, float), np.array([bag.label for bag in known])
