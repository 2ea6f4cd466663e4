"""Gaussian mixtures on intensity, smoothed in space: a stand-in for the paper's intensity baseline, BIS."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from sparsight.ct.features.intensity import Intensity
from sparsight.ct.head import Head
from sparsight.ct.sampling import Cases
from sparsight.ct.segmenters.base import SegmenterSettings, SliceProbabilities, classes_in
from sparsight.ct.segmenters.lessons import Lessons
from sparsight.filters import smooth_within
from sparsight.progress import Progress
from sparsight.settings import setting


@dataclass(frozen=True)
class IntensitySettings(SegmenterSettings):
    """Parameters of `IntensityMixture`."""

    components: int = setting(3, "Gaussians for each class.", limits=(1, 10))
    smoothing_mm: float = setting(1.0, "Smoothing of the probabilities.", unit="mm", limits=(0.01, 10))

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {"default": {}, "paper": {"smallest_ml": 0.0}}


@dataclass(frozen=True, eq=False)
class IntensityMixture:
    """The arrays are (classes, components). All the `weights` together sum to 1."""

    SETTINGS: ClassVar[type[SegmenterSettings]] = IntensitySettings

    settings: IntensitySettings
    classes: dict[int, str]
    weights: np.ndarray
    means_hu: np.ndarray
    variances: np.ndarray

    @classmethod
    def fit(cls, cases: Cases, names: Mapping[int, str], settings: IntensitySettings, progress: Progress) -> Self:
        from sklearn.mixture import GaussianMixture

        samples = Lessons(cases, names, settings, proportion=1).draw(Intensity, progress)
        classes, mixtures = classes_in(samples, names), []
        for value in classes:
            hu = samples.features[samples.labels == value].astype(float)
            mixture = GaussianMixture(settings.components, reg_covar=1, random_state=settings.seed)
            mixture.fit(np.resize(hu, (max(len(hu), 2 * settings.components), 1)))
            share = len(hu) / len(samples)
            mixtures.append((share * mixture.weights_, mixture.means_.ravel(), mixture.covariances_.ravel()))
        return cls(settings, classes, *np.array(mixtures).swapaxes(0, 1))

    def classify(self, head: Head) -> SliceProbabilities:
        def classify_slice(z: int) -> np.ndarray:
            plane = head.plane(z)
            apart = np.square(plane.hu[..., None, None] - self.means_hu) / self.variances
            density = special.logsumexp(-apart / 2, b=self.weights / np.sqrt(self.variances), axis=-1)
            maps = np.moveaxis(special.softmax(density, axis=-1), -1, 0).astype(np.float32)
            inside = plane.inside.astype(np.float32)
            return smooth_within(maps, inside, self.settings.smoothing_mm / head.pixel_mm) * inside

        return classify_slice
