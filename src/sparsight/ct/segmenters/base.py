"""What all segmenters share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from sparsight.ct.classes import COLLECTION_WORDS, collections_among, name_of
from sparsight.ct.head import Head
from sparsight.ct.sampling import Cases, Samples
from sparsight.errors import InputError
from sparsight.progress import Progress
from sparsight.settings import Settings, setting

SliceProbabilities = Callable[[int], np.ndarray]
"""From a slice's index to a (classes, rows, columns) array at the working size."""


@dataclass(frozen=True)
class SegmenterSettings(Settings):
    """The parameters that every segmenter has."""

    pixel_mm: float = setting(1.0, "Scans are classified at this pixel size.", unit="mm", limits=(0.2, 4))
    samples: int = setting(150_000, "Training pixels drawn from all scans together.", limits=(300, 5_000_000))
    collection_words: str = setting(
        COLLECTION_WORDS,
        "A class whose name holds one of these words is a collection: it lies against the skull.",
    )
    smallest_ml: float = setting(
        0.05, "Fainter or smaller specks of a collection are dropped; 0 keeps all.", unit="mL", limits=(0, 100)
    )
    seed: int = setting(0, "Seeds every random choice.", limits=(0, 2**31 - 1))

    def collections(self, classes: Mapping[int, str]) -> list[int]:
        """The labels of the classes that are collections."""
        return collections_among(classes, self.collection_words)


class Segmenter(Protocol):
    """A frozen dataclass of settings, classes and arrays, which is all that a model file stores."""

    SETTINGS: ClassVar[type[SegmenterSettings]]

    @property
    def settings(self) -> SegmenterSettings: ...

    @property
    def classes(self) -> dict[int, str]: ...

    @classmethod
    def fit(cls, cases: Cases, names: Mapping[int, str], settings: Any, progress: Progress) -> Self:
        """Learn the classes that the cases' labels hold."""

    def classify(self, head: Head) -> SliceProbabilities:
        """The probabilities of `classes`, in their order, for any slice of `head`."""


def classes_in(samples: Samples, names: Mapping[int, str]) -> dict[int, str]:
    """The named classes that the samples hold."""
    classes = {value: name_of(value, names) for value in np.unique(samples.labels).tolist()}
    if len(classes) < 2:
        raise InputError(f"only {', '.join(classes.values())} is labelled: label at least two classes")
    return classes


def class_indices(samples: Samples, classes: Mapping[int, str]) -> np.ndarray:
    """Each sample's class as an index into `classes`."""
    return np.searchsorted(list(classes), samples.labels)


def as_maps(head: Head, pixels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Rows of probabilities at flat indices as (classes, rows, columns) maps, which are 0 elsewhere."""
    maps = np.zeros((rows.shape[1], np.prod(head.shape)), np.float32)
    maps[:, pixels] = rows.T
    return maps.reshape(-1, *head.shape)
