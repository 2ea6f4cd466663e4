"""What all slide classifiers share: each cell gets a code, and the slide's histogram of codes decides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from sparsight.progress import Progress
from sparsight.settings import Settings, setting
from sparsight.slides.descriptors import DESCRIPTORS

UNLABELLED = -1


@dataclass(frozen=True)
class ClassifierSettings(Settings):
    """The parameters that every slide classifier has."""

    descriptor: str = setting("stain", "What describes a cell.", choices=DESCRIPTORS)
    cells_per_slide: int = setting(200, "Cells drawn from each training slide.", limits=(10, 2000))
    fewest_cells: int = setting(10, "A slide with fewer cells gets no label.", limits=(1, 100_000))
    cell_classes: str = setting("", "Use only supplied cells of these classes, separated by commas. Empty uses all.")
    leave_out_artefacts: bool = setting(True, "Leave out the cells under pen marks, in folds and in blurred areas.")
    seed: int = setting(0, "Seeds every random choice.", limits=(0, 2**31 - 1))

    AT_KEYPOINTS: ClassVar[bool] = False
    """Whether the method looks at the keypoints of the whole image, in place of cells."""

    @property
    def chosen_classes(self) -> list[str]:
        return [name.strip() for name in self.cell_classes.split(",") if name.strip()]


@dataclass(frozen=True, eq=False)
class Bag:
    """A training slide: a sample of its cells' descriptors, the mean of many more, and its class index."""

    cells: np.ndarray
    mean: np.ndarray
    label: int


def labelled(bags: Sequence[Bag]) -> list[Bag]:
    return [bag for bag in bags if bag.label != UNLABELLED]


class SlideClassifier(Protocol):
    """A frozen dataclass of settings and arrays, which is all that a model file stores."""

    SETTINGS: ClassVar[type[ClassifierSettings]]

    @property
    def settings(self) -> ClassifierSettings: ...

    @classmethod
    def fit(cls, bags: Sequence[Bag], settings: Any, progress: Progress) -> Self:
        """Learn from slides with the classes 0, 1 and so on, and from `UNLABELLED` ones."""

    @property
    def code_count(self) -> int: ...

    def encode(self, cells: np.ndarray) -> np.ndarray:
        """Each cell's code, as a number below `code_count`."""

    def decide(self, histogram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The classes' scores as log odds, and the (codes, classes) amounts that one cell has added to them."""
