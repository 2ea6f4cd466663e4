"""Slides classified by the histogram of their cells' hash codes (Shi et al.), and the defaults built on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from sparsight.errors import InputError
from sparsight.hashing.functions import HashFunctions, code_numbers
from sparsight.progress import Progress
from sparsight.settings import setting
from sparsight.slides.classifiers.base import UNLABELLED, Bag, ClassifierSettings, labelled
from sparsight.slides.classifiers.self_training import (
    FIRST_RIDGE,
    RIDGE,
    ROUNDS,
    balanced_ridge,
    class_shares,
    discriminant,
)

CONFIDENT = 0.8
MOST_LABELLED_CELLS = 6000
COMPONENTS = 32
EMPHASIS = 3.0
HISTOGRAM_RIDGE = 0.03


@dataclass(frozen=True)
class HashSettings(ClassifierSettings):
    """Parameters of `HashClassifier`."""

    bits: int = setting(4, "r: bits in a code.", limits=(1, 10))
    anchors: int = setting(100, "m: anchors of the kernel.", limits=(10, 5000))
    eta: float = setting(1e-4, "Weight of the unlabelled cells in Eq. 3.", limits=(0, 1000))
    ridge: float = setting(1.0, "Epsilon: steadies the projection.", limits=(1e-8, 1e4))
    rescale: bool = setting(True, "Weigh the descriptor's directions by how they tell slides apart.")
    self_training: bool = setting(True, "Guess the classes of the unlabelled slides, and learn from them too.")
    classifier: str = setting("ridge", "What reads the histogram.", choices=("ridge", "logistic"))

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {},
        "paper": {
            **{"descriptor": "hog", "anchors": 500, "ridge": 1e-4},
            **{"rescale": False, "self_training": False, "classifier": "logistic"},
        },
    }


@dataclass(frozen=True, eq=False)
class HashClassifier:
    """A slide's score is `bias` plus a weight for each cell's code, over the histogram's size."""

    SETTINGS: ClassVar[type[ClassifierSettings]] = HashSettings
    HASHER: ClassVar[str] = "sskdh"

    settings: HashSettings
    centre: np.ndarray
    mixing: np.ndarray | None
    functions: HashFunctions
    weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(cls, bags: Sequence[Bag], settings: HashSettings, progress: Progress) -> Self:
        progress(0, "Learning hash functions")
        labels, means = np.array([bag.label for bag in bags]), np.array([bag.mean for bag in bags], float)
        centre, spread = means.mean(axis=0), _spread(means, bags)
        shares = class_shares((means - centre) / spread, labels, rounds=ROUNDS * settings.self_training)
        mixing = _mixing((means - centre) / spread, spread, shares, bags) if settings.rescale else None
        centre = centre.astype(np.float32)

        cells = [_mixed(bag.cells, centre, mixing) for bag in bags]
        taught = np.where(shares.max(axis=1) >= CONFIDENT, shares.argmax(axis=1), UNLABELLED)
        functions = _learn_functions(cls.HASHER, cells, taught, settings)

        progress(0.8, "Learning from the histograms")
        used = np.flatnonzero(shares.any(axis=1))
        codes = [code_numbers(functions.margins(cells[slide]) > 0) for slide in used]
        histograms = np.array([np.bincount(each, minlength=2**settings.bits) for each in codes], float)
        learn = _logistic if settings.classifier == "logistic" else _ridge
        return cls(settings, centre, mixing, functions, *learn(histograms, shares[used]))

    def encode(self, cells: np.ndarray) -> np.ndarray:
        return code_numbers(self.functions.margins(_mixed(cells, self.centre, self.mixing)) > 0)

    def decide(self, histogram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = np.linalg.norm(histogram) if self.settings.classifier == "logistic" else histogram.sum()
        return histogram @ self.weights / size + self.bias, self.weights / size

    @property
    def code_count(self) -> int:
        return len(self.weights)


class KsdhClassifier(HashClassifier):
    HASHER = "ksdh"


class SshClassifier(HashClassifier):
    HASHER = "ssh"


class KshClassifier(HashClassifier):
    HASHER = "ksh"


class SdhClassifier(HashClassifier):
    HASHER = "sdh"


def _mixed(cells: np.ndarray, centre: np.ndarray, mixing: np.ndarray | None) -> np.ndarray:
    return cells - centre if mixing is None else (cells - centre) @ mixing


def _spread(means: np.ndarray, bags: Sequence[Bag]) -> np.ndarray:
    """How much each feature varies between slides. A floor guards against few slides."""
    within = np.mean([bag.cells.var(axis=0) for bag in bags], axis=0)
    return np.sqrt(means.var(axis=0) + 0.01 * within + 1e-12)


def _mixing(standard: np.ndarray, spread: np.ndarray, shares: np.ndarray, bags: Sequence[Bag]) -> np.ndarray:
    """The directions that separate the classes and, with less weight, the main ones in which slides differ."""
    main = np.linalg.svd(standard, full_matrices=False)[2][:COMPONENTS].T
    guessed = shares.any(axis=1).sum() > len(labelled(bags))
    telling = balanced_ridge(standard, shares, RIDGE if guessed else FIRST_RIDGE)[0]
    cells = np.vstack([bag.cells[:50] for bag in bags]) / spread
    telling, main = (part / np.sqrt((cells @ part).var(axis=0).sum() + 1e-12) for part in (telling, main))
    return (np.hstack([EMPHASIS * telling, main]) / spread[:, None]).astype(np.float32)


def _learn_functions(name: str, cells: list[np.ndarray], labels: np.ndarray, settings: HashSettings) -> HashFunctions:
    from sparsight.hashing.hashers import HASHERS

    rng = np.random.default_rng(settings.seed)
    rows, classes = np.vstack(cells), np.repeat(labels, [len(each) for each in cells])
    # A bit splits the labelled cells in half, so each class must bring as many.
    members = [rng.permutation(np.flatnonzero(classes == label)) for label in range(labels.max() + 1)]
    count = min(*map(len, members), MOST_LABELLED_CELLS // len(members))
    if count * len(members) <= settings.bits:
        raise InputError(f"the labelled slides have too few cells for {settings.bits} bits")
    for each in members:
        classes[each[count:]] = UNLABELLED
    hasher = HASHERS[name](settings.bits, settings.anchors, settings.eta, settings.ridge)
    return hasher.set_params(random_state=settings.seed).fit(rows, classes).functions_


def _ridge(histograms: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = histograms / histograms.sum(axis=1, keepdims=True)
    spread = np.sqrt(rows.var(axis=0).mean() + 1e-12)
    weights, bias = balanced_ridge(rows / spread, shares, HISTOGRAM_RIDGE)
    # A few slides fit themselves far better than they will fit others, and must not make the odds extreme.
    gain, offset = discriminant(rows / spread @ weights + bias, shares, floor=0.4)
    return weights / spread @ gain, bias @ gain + offset


def _logistic(histograms: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from sparsight.hashing.histograms import HistogramClassifier

    fitted = HistogramClassifier().fit(histograms, shares.argmax(axis=1))
    return fitted.coef_.T, fitted.intercept_
