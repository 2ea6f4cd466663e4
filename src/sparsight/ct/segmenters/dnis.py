"""DNIS: the three-branch network of Table V. It needs the ``deep`` extra."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from sparsight.ct.features.patches import Patches
from sparsight.ct.head import Head
from sparsight.ct.sampling import Cases
from sparsight.ct.segmenters.base import SegmenterSettings, SliceProbabilities, class_indices, classes_in
from sparsight.ct.segmenters.lessons import Lessons
from sparsight.deep import needs_deep_extra
from sparsight.progress import Progress, stage
from sparsight.settings import setting

WIDEST_PATCH = 75


@dataclass(frozen=True)
class DnisSettings(SegmenterSettings):
    """Parameters of `Dnis`."""

    samples: int = setting(20_000, "Training pixels drawn from all scans together.", limits=(300, 500_000))
    epochs: int = setting(3, "Passes over the training pixels.", limits=(1, 1000))

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {"default": {}, "paper": {"pixel_mm": 0.5, "smallest_ml": 0.0}}


@dataclass(frozen=True, eq=False)
class Dnis:
    """Classifies a pixel from patches 25, 50 and 75 pixels wide."""

    SETTINGS: ClassVar[type[SegmenterSettings]] = DnisSettings

    settings: DnisSettings
    classes: dict[int, str]
    weights: dict[str, np.ndarray]

    @classmethod
    def fit(cls, cases: Cases, names: Mapping[int, str], settings: DnisSettings, progress: Progress) -> Self:
        def describe(head: Head) -> Patches:
            return Patches(head, WIDEST_PATCH * head.pixel_mm, with_distance=False)

        network = _network_module()
        samples = Lessons(cases, names, settings, proportion=0).draw(describe, stage(progress, 0, 0.1))
        classes, patches = classes_in(samples, names), samples.features.reshape(-1, WIDEST_PATCH, WIDEST_PATCH)
        indices = class_indices(samples, classes)
        return cls(
            settings, classes, network.train(patches, indices, settings.epochs, settings.seed, stage(progress, 0.1, 1))
        )

    def classify(self, head: Head) -> SliceProbabilities:
        network = _network_module().ThreeBranches.with_weights(self.weights)
        patches = Patches(head, 0, with_distance=False)
        return lambda z: network.classify_image(patches.maps(z)[0]) * head.plane(z).inside


def _network_module() -> Any:
    with needs_deep_extra("the dnis method"):
        from sparsight.ct.segmenters import dnis_network
    return dnis_network
