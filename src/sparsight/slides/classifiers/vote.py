"""A linear classifier on single cells, and a majority vote: the paper's SVM + MV."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from sparsight.learners import fit_logistic
from sparsight.progress import Progress
from sparsight.settings import setting
from sparsight.slides.classifiers.base import Bag, ClassifierSettings, labelled

FULL_VOTE = 6.0
"""The log odds of a unanimous slide."""


@dataclass(frozen=True)
class VoteSettings(ClassifierSettings):
    """Parameters of `MajorityVote`."""

    freedom: float = setting(0.1, "C: the inverse of the regularisation.", limits=(1e-4, 1e4))

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {"default": {}, "paper": {"descriptor": "hog"}}


@dataclass(frozen=True, eq=False)
class MajorityVote:
    """A cell's code is the class that it votes for."""

    SETTINGS: ClassVar[type[ClassifierSettings]] = VoteSettings

    settings: VoteSettings
    weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(cls, bags: Sequence[Bag], settings: VoteSettings, progress: Progress) -> Self:
        bags = labelled(bags)
        rows = np.vstack([bag.cells for bag in bags])
        centre, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-6
        classes = np.repeat([bag.label for bag in bags], [len(bag.cells) for bag in bags])
        weights, bias = fit_logistic((rows - centre) / spread, classes, settings.freedom, balanced=True)
        return cls(settings, weights / spread[:, None], bias - centre / spread @ weights)

    @property
    def code_count(self) -> int:
        return len(self.bias)

    def encode(self, cells: np.ndarray) -> np.ndarray:
        return (cells @ self.weights + self.bias).argmax(axis=1)

    def decide(self, histogram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        evidence = FULL_VOTE * np.eye(self.code_count) / histogram.sum()
        return histogram @ evidence, evidence
