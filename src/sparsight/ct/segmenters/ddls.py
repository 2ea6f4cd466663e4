"""DDLS: discriminative dictionary learning and sparse coding (Tong et al.), with a dictionary a location."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.spatial import KDTree

from sparsight.ct.features.patches import Patches
from sparsight.ct.head import Head
from sparsight.ct.sampling import Cases, aligned_mm, places_of
from sparsight.ct.segmenters.base import SegmenterSettings, SliceProbabilities, as_maps, class_indices, classes_in
from sparsight.ct.segmenters.coder import Coder, probabilities
from sparsight.ct.segmenters.lessons import Lessons
from sparsight.ct.segmenters.scaling import Scaling
from sparsight.progress import Progress, stage
from sparsight.settings import setting
from sparsight.sparse import learn_discriminative_dictionary
from sparsight.threads import thread_map


@dataclass(frozen=True)
class DdlsSettings(SegmenterSettings):
    """Parameters of `Ddls`."""

    patch_mm: float = setting(11.0, "Width of a patch.", unit="mm", limits=(0.2, 25))
    atoms: int = setting(80, "K: a dictionary has this many atoms for each class.", limits=(2, 1000))
    step_mm: float = setting(35.0, "Distance between dictionaries.", unit="mm", limits=(0.5, 200))
    voters: int = setting(3, "How many of the nearest dictionaries vote on a pixel.", limits=(1, 27))
    patches: int = setting(3000, "Nearest training pixels that a dictionary learns from.", limits=(10, 100_000))
    penalty: float = setting(0.03, "Half of Eq. 5's lambda: higher gives sparser codes.", limits=(0.001, 1))
    beta: float = setting(1.0, "Weight of the label term of Eq. 4.", limits=(0.001, 100))
    rounds: int = setting(5, "Most rounds of coding and updating.", limits=(1, 200))
    refit: bool = setting(True, "Refit the classifiers by logistic regression on test-time codes.")

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {},
        "paper": {"pixel_mm": 0.5, "patch_mm": 5.5, "voters": 6, "penalty": 0.15, "refit": False, "smallest_ml": 0.0},
    }


@dataclass(frozen=True, eq=False)
class Ddls:
    """Classifies intensity patches by the vote of the nearest dictionaries (Eqs. 4 to 6)."""

    SETTINGS: ClassVar[type[SegmenterSettings]] = DdlsSettings

    settings: DdlsSettings
    classes: dict[int, str]
    scaling: Scaling
    locations_mm: np.ndarray
    coders: tuple[Coder, ...]

    @classmethod
    def fit(cls, cases: Cases, names: Mapping[int, str], settings: DdlsSettings, progress: Progress) -> Self:
        def describe(head: Head) -> Patches:
            return Patches(head, settings.patch_mm, with_distance=False)

        samples = Lessons(cases, names, settings).draw(describe, stage(progress, 0, 0.2))
        classes = classes_in(samples, names)
        scaling = Scaling.for_patches(samples.features, parts=1)
        features, indices = scaling(samples.features), class_indices(samples, classes)
        tree = KDTree(aligned_mm(samples.places))
        cells, counts = np.unique(tree.data // settings.step_mm, axis=0, return_counts=True)
        locations = (cells[counts >= 0.1 * counts.mean()] + 0.5) * settings.step_mm

        def learn(location: np.ndarray) -> Coder:
            near = tree.query(location, min(settings.patches, len(samples)))[1]
            dictionary, classifier = learn_discriminative_dictionary(
                features[near],
                np.eye(len(classes))[indices[near]],
                atoms=settings.atoms * len(classes),
                penalty=settings.penalty,
                label_weight=settings.beta,
                rounds=settings.rounds,
                random_state=settings.seed,
            )
            coder = Coder(dictionary, classifier, np.zeros(len(classes), np.float32), classifier.argmax(axis=1))
            return coder.refitted(features[near], indices[near], settings.penalty) if settings.refit else coder

        coders = thread_map(learn, locations, stage(progress, 0.2, 1), "Learning dictionaries")
        return cls(settings, classes, scaling, locations, tuple(coders))

    def classify(self, head: Head) -> SliceProbabilities:
        settings, tree = self.settings, KDTree(self.locations_mm)
        patches = Patches(head, settings.patch_mm, with_distance=False)
        voters = min(settings.voters, len(self.coders))

        def classify_slice(z: int) -> np.ndarray:
            pixels = np.flatnonzero(head.plane(z).inside)
            features = self.scaling(patches.at(z, pixels))
            nearest = tree.query(aligned_mm(places_of(head, z, pixels)), range(1, voters + 1))[1]
            votes = np.zeros((len(pixels), len(self.classes)), np.float32)
            for location in np.unique(nearest):
                near = (nearest == location).any(axis=1)
                scores = self.coders[location].scores(features[near], settings.penalty)
                votes[near] += probabilities(scores, settings.refit) / voters
            return as_maps(head, pixels, votes)

        return classify_slice

    def sparse_codes(self, head: Head, z: int, pixels: np.ndarray) -> tuple[np.ndarray, Coder]:
        """The pixels' codes over the dictionary nearest to the first of them, and the coder that gave them."""
        coder = self.coders[KDTree(self.locations_mm).query(aligned_mm(places_of(head, z, pixels[:1])))[1][0]]
        features = self.scaling(Patches(head, self.settings.patch_mm, with_distance=False).at(z, pixels))
        return coder.codes(features, self.settings.penalty).toarray(), coder
