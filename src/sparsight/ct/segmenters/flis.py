"""FLIS: feature learning for image segmentation (Cherukuri et al.), and the defaults built on it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from sparsight.ct.features.context import Context
from sparsight.ct.features.opinion import Opinion
from sparsight.ct.features.patches import Patches
from sparsight.ct.head import Head
from sparsight.ct.sampling import Cases, Features, Samples
from sparsight.ct.segmenters.base import SegmenterSettings, SliceProbabilities, as_maps, class_indices, classes_in
from sparsight.ct.segmenters.coder import Coder, probabilities
from sparsight.ct.segmenters.lessons import Lessons
from sparsight.ct.segmenters.network import Network, learn_network
from sparsight.ct.segmenters.partitions import Partitions, cross_validated_rho, learn_partitions
from sparsight.ct.segmenters.scaling import Scaling
from sparsight.filters import smooth_within
from sparsight.progress import Progress, stage
from sparsight.settings import setting

FIRST_LOOK_MM = 2.0
"""A first pass only informs the second, so it codes pixels this far apart."""


@dataclass(frozen=True)
class FlisSettings(SegmenterSettings):
    """Parameters of `Flis`."""

    features: str = setting("context", "Context features, or the paper's patches.", choices=("context", "patch"))
    patch_mm: float = setting(5.5, "Width of a patch, for patch features.", unit="mm", limits=(0.2, 25))
    atoms: int = setting(24, "K: atoms in each class's dictionary.", limits=(2, 1000))
    partitions: int = setting(1, "P: parts of the head's height with their own dictionaries.", limits=(1, 50))
    patches: int = setting(4700, "N: pixels of each class that a dictionary learns from.", limits=(10, 100_000))
    penalty: float = setting(0.1, "Half of Eq. 18's lambda: higher gives sparser codes.", limits=(0.001, 1))
    beta: float = setting(1.0, "Weight of the label terms of Eq. 7.", limits=(0.001, 100))
    rho: float = setting(0.01, "Weight of the out-of-class terms of Eq. 7.", limits=(0, 1))
    choose_rho: bool = setting(False, "Choose rho by cross-validation.")
    rounds: int = setting(5, "Most rounds of Algorithm 1.", limits=(1, 200))
    refit: bool = setting(True, "Refit the classifier by logistic regression on test-time codes.")
    paint: bool = setting(True, "Also train on collections, and healthy look-alikes, painted into the scans.")
    second_look: bool = setting(True, "Classify again with the first pass in view, if whole slices are labelled.")

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {},
        "paper": {
            **{"features": "patch", "pixel_mm": 0.5, "partitions": 12, "samples": 250_000, "penalty": 0.12},
            **{"atoms": 80, "beta": 2.0, "choose_rho": True, "rounds": 10},
            **{"refit": False, "paint": False, "second_look": False, "smallest_ml": 0.0},
        },
    }


@dataclass(frozen=True, eq=False)
class Flis:
    """Classifies each pixel from its sparse code over class-specific dictionaries.

    A `second` pass sees the `first` one's probabilities among its features, and decides.
    """

    SETTINGS: ClassVar[type[SegmenterSettings]] = FlisSettings

    settings: FlisSettings
    classes: dict[int, str]
    first: Partitions
    second: Partitions | Network | None = None

    @classmethod
    def fit(cls, cases: Cases, names: Mapping[int, str], settings: FlisSettings, progress: Progress) -> Self:
        twice = settings.second_look and settings.features == "context"
        lessons = Lessons(cases, names, settings, paint=settings.paint, proportion=0.5 * settings.refit, keep=twice)
        first_progress = stage(progress, 0, 0.45 if twice else 1)
        samples = lessons.draw(lambda head: _first_features(head, settings), stage(first_progress, 0, 0.4))
        classes = classes_in(samples, names)
        samples, scaling = _scaled(samples, classes, settings)
        if settings.choose_rho:
            settings = replace(settings, rho=cross_validated_rho(samples, settings, stage(first_progress, 0.4, 0.6)))
        model = cls(settings, classes, learn_partitions(samples, scaling, settings, stage(first_progress, 0.6, 1)))
        if not (twice and lessons.has_whole_slices):  # from strokes, a second look learns nothing more
            return model
        samples = lessons.draw(Context, stage(progress, 0.45, 0.85), then=model.opinion)
        return replace(
            model, second=model._learn_second(*_scaled(samples, classes, settings), stage(progress, 0.85, 1))
        )

    def _learn_second(self, samples: Samples, scaling: Scaling, progress: Progress) -> Partitions | Network:
        return learn_partitions(samples, scaling, self.settings, progress)

    def classify(self, head: Head) -> SliceProbabilities:
        features = _first_features(head, self.settings)
        if self.second:
            features = self.opinion(features)
        return lambda z: self._maps(self.second or self.first, features, z, np.flatnonzero(head.plane(z).inside))

    def sparse_codes(self, head: Head, z: int, pixels: np.ndarray) -> tuple[np.ndarray, Coder]:
        """The pixels' codes in the last pass that has a dictionary, and the coder that gave them."""
        features, partitions = _first_features(head, self.settings), self.first
        if isinstance(self.second, Partitions):
            features, partitions = self.opinion(features), self.second
        coder, scaled = partitions.coder(head.height(z)), partitions.scaling(features.at(z, pixels))
        return coder.codes(scaled, partitions.penalty).toarray(), coder

    def opinion(self, context: Features) -> Opinion:
        """The second pass's features: the context, and what the first pass makes of it."""
        assert isinstance(context, Context)
        head = context.head
        stride = max(1, round(FIRST_LOOK_MM / head.pixel_mm))

        def first_pass(z: int) -> np.ndarray:
            coded = np.zeros(head.shape, np.float32)
            coded[::stride, ::stride] = head.plane(z).inside[::stride, ::stride]
            return smooth_within(self._maps(self.first, context, z, np.flatnonzero(coded)), coded, 0.6 * stride)

        return Opinion(context, first_pass, np.isin(list(self.classes), self.settings.collections(self.classes)))

    def _maps(self, learned: Partitions | Network, features: Features, z: int, pixels: np.ndarray) -> np.ndarray:
        scores = learned.scores(features.at(z, pixels), features.head.height(z))
        return as_maps(
            features.head, pixels, probabilities(scores, self.settings.refit or isinstance(learned, Network))
        )


class FlisNet(Flis):
    """A hybrid: FLIS takes the first look, and a small network the second."""

    def _learn_second(self, samples: Samples, scaling: Scaling, progress: Progress) -> Network:
        return learn_network(samples, scaling, self.settings.seed, progress)


def _first_features(head: Head, settings: FlisSettings) -> Features:
    return Context(head) if settings.features == "context" else Patches(head, settings.patch_mm, with_distance=True)


def _scaled(samples: Samples, classes: dict[int, str], settings: FlisSettings) -> tuple[Samples, Scaling]:
    """The samples as they are coded, with class indices for labels, and the scaling that did it."""
    indices = class_indices(samples, classes)
    if settings.features == "patch":
        scaling = Scaling.for_patches(samples.features, parts=2)
    else:
        scaling = Scaling.for_context(samples.features, indices)
    return replace(samples, features=scaling(samples.features), labels=indices), scaling
