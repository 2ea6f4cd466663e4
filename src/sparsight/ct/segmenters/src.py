"""SRC: sparse representation over the training patches themselves (Eqs. 1 to 3). Nothing is learned."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.spatial import KDTree

from sparsight.ct.features.patches import Patches
from sparsight.ct.head import Head
from sparsight.ct.sampling import Cases, aligned_mm, places_of
from sparsight.ct.segmenters.base import SegmenterSettings, SliceProbabilities, as_maps, class_indices, classes_in
from sparsight.ct.segmenters.lessons import Lessons
from sparsight.grouping import groups
from sparsight.progress import Progress
from sparsight.settings import setting
from sparsight.sparse import nonnegative_lasso
from sparsight.sparse.dictionary import unit_rows

BRAIN_LIKE_HU = 30


@dataclass(frozen=True)
class SrcSettings(SegmenterSettings):
    """Parameters of `Src`."""

    samples: int = setting(60_000, "Training patches kept from all scans together.", limits=(300, 1_000_000))
    patch_mm: float = setting(11.0, "Width of a patch.", unit="mm", limits=(0.2, 25))
    window_patches: int = setting(200, "The nearest training patches make a pixel's dictionary.", limits=(5, 5000))
    step_mm: float = setting(10.0, "Pixels within a square this wide share a dictionary.", unit="mm", limits=(0.2, 50))
    penalty: float = setting(0.01, "Higher gives sparser codes.", limits=(0.0001, 1))

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {},
        "paper": {"pixel_mm": 0.5, "patch_mm": 5.5, "smallest_ml": 0.0},
    }


@dataclass(frozen=True, eq=False)
class Src:
    """A class's probability is its share of the code. The model holds patches of the training scans."""

    SETTINGS: ClassVar[type[SegmenterSettings]] = SrcSettings

    settings: SrcSettings
    classes: dict[int, str]
    patches: np.ndarray
    patch_classes: np.ndarray
    places_mm: np.ndarray

    @classmethod
    def fit(cls, cases: Cases, names: Mapping[int, str], settings: SrcSettings, progress: Progress) -> Self:
        samples = Lessons(cases, names, settings).draw(lambda head: Patches(head, settings.patch_mm, False), progress)
        classes = classes_in(samples, names)
        patches, places = _unit_patches(samples.features).astype(np.float16), aligned_mm(samples.places)
        return cls(
            settings, classes, patches, class_indices(samples, classes).astype(np.uint8), places.astype(np.float32)
        )

    def classify(self, head: Head) -> SliceProbabilities:
        settings, tree = self.settings, KDTree(self.places_mm)
        patches, one_hot = Patches(head, settings.patch_mm, with_distance=False), np.eye(len(self.classes))

        def classify_slice(z: int) -> np.ndarray:
            pixels = np.flatnonzero(head.plane(z).inside)
            features, places = _unit_patches(patches.at(z, pixels)), aligned_mm(places_of(head, z, pixels))
            votes = np.zeros((len(pixels), len(self.classes)), np.float32)
            for square in groups(places // settings.step_mm):
                near = tree.query(places[square].mean(axis=0), min(settings.window_patches, tree.n))[1]
                codes = nonnegative_lasso(features[square], self.patches[near], settings.penalty)
                votes[square] = codes @ one_hot[self.patch_classes[near]] + 1e-9
            return as_maps(head, pixels, votes / votes.sum(axis=1, keepdims=True))  # Eq. 2

        return classify_slice


def _unit_patches(patches: np.ndarray) -> np.ndarray:
    """Scaled to unit length beside a constant, without which flat CSF and flat brain would be one patch."""
    constant = np.full((len(patches), 1), BRAIN_LIKE_HU * patches.shape[1] ** 0.5, np.float32)
    return unit_rows(np.hstack([patches, constant]))
