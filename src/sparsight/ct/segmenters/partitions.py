"""FLIS's dictionaries: one a class (Algorithm 1) for each partition of the head's height."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from sparsight.ct.sampling import Samples, stratify_by_distance
from sparsight.ct.segmenters.coder import Coder
from sparsight.ct.segmenters.scaling import Scaling
from sparsight.progress import Progress, silent, stage
from sparsight.sparse import learn_discriminative_dictionary
from sparsight.threads import thread_map

if TYPE_CHECKING:
    from sparsight.ct.segmenters.flis import FlisSettings

RHO_CANDIDATES = (0.001, 0.01, 0.1, 0.5)
FOLDS = 3


@dataclass(frozen=True, eq=False)
class Partitions:
    """A coder for a slice of unknown height, then one for each partition if there are several."""

    scaling: Scaling
    coders: tuple[Coder, ...]
    penalty: float

    def coder(self, height: float) -> Coder:
        count = len(self.coders) - 1
        return self.coders[1 + min(int(height * count), count - 1) if count and np.isfinite(height) else 0]

    def scores(self, features: np.ndarray, height: float) -> np.ndarray:
        return self.coder(height).scores(self.scaling(features), self.penalty)


def learn_partitions(samples: Samples, scaling: Scaling, settings: "FlisSettings", progress: Progress) -> Partitions:
    """Learn from samples whose labels are class indices and whose features `scaling` has been applied to."""
    count = settings.partitions if settings.partitions > 1 and np.isfinite(samples.places[:, 0]).any() else 0
    parts = [np.arange(len(samples)), *(partition_rows(samples, p, count, settings) for p in range(count))]
    coders = [
        _learn_coder(samples[rows], settings, stage(progress, done / len(parts), (done + 1) / len(parts)))
        for done, rows in enumerate(parts)
    ]
    return Partitions(scaling, tuple(coders), settings.penalty)


def partition_rows(samples: Samples, partition: int, count: int, settings: "FlisSettings") -> np.ndarray:
    """The samples of a partition. A class with too few there borrows the nearest from other heights."""
    apart = np.nan_to_num(np.abs(samples.places[:, 0] * count - partition - 0.5), nan=count)
    rows = []
    for label in np.unique(samples.labels):
        members = np.flatnonzero(samples.labels == label)
        enough = min(10 * settings.atoms, len(members))
        reach = max(0.5, np.partition(apart[members], enough - 1)[enough - 1])
        rows.append(members[apart[members] <= reach])
    return np.concatenate(rows)


def _learn_coder(samples: Samples, settings: "FlisSettings", progress: Progress) -> Coder:
    rng = np.random.default_rng(settings.seed)
    count = int(samples.labels.max()) + 1
    members = [np.flatnonzero(samples.labels == index) for index in range(count)]
    chosen = [rows[stratify_by_distance(samples.depth_mm[rows], settings.patches, rng)] for rows in members]

    def learn(index: int) -> tuple[np.ndarray, np.ndarray]:
        return learn_discriminative_dictionary(
            samples.features[chosen[index]],
            np.eye(count)[samples.labels[chosen[index]]],
            samples.features[np.concatenate(chosen[:index] + chosen[index + 1 :])],
            atoms=settings.atoms,
            penalty=settings.penalty,
            label_weight=settings.beta,
            rival_weight=settings.rho,
            rounds=settings.rounds,
            random_state=settings.seed,
        )

    learned = thread_map(learn, range(count), progress, "Learning dictionaries")
    dictionaries, classifiers = zip(*learned, strict=True)
    atom_classes = np.repeat(np.arange(count), [len(each) for each in dictionaries])
    coder = Coder(np.vstack(dictionaries), np.vstack(classifiers), np.zeros(count, np.float32), atom_classes)
    return coder.refitted(samples.features, samples.labels, settings.penalty) if settings.refit else coder


def cross_validated_rho(samples: Samples, settings: "FlisSettings", progress: Progress) -> float:
    """The ρ with the best balanced accuracy on held-out scans, or on held-out bands of too few scans."""
    groups = np.unique(samples.groups, return_inverse=True)[1]
    folds = (groups if groups.max() + 1 >= FOLDS else (samples.places[:, 1] * 24).astype(int)) % FOLDS
    classes = np.unique(samples.labels)
    usable = [fold for fold in range(FOLDS) if np.isin(classes, samples.labels[folds != fold]).all()]
    accuracies = []
    for done, rho in enumerate(RHO_CANDIDATES):
        progress(done / len(RHO_CANDIDATES), f"Trying rho = {rho}")
        right, truth = [np.zeros(0, bool)], [np.zeros(0, int)]
        for fold in usable:
            coder = _learn_coder(samples[folds != fold], replace(settings, rho=rho), silent)
            held_out = samples[np.flatnonzero(folds == fold)[:: max(1, len(samples) // 15_000)]]
            right.append(coder.scores(held_out.features, settings.penalty).argmax(axis=1) == held_out.labels)
            truth.append(held_out.labels)
        labels = np.concatenate(truth)
        accuracies.append((np.bincount(labels, np.concatenate(right)) / np.bincount(labels).clip(1)).sum())
    return RHO_CANDIDATES[int(np.argmax(accuracies))]
