"""Seeded splits that keep each patient, or other group, on one side."""

from collections.abc import Sequence

import numpy as np

from sparsight.errors import InputError

TRIES = 200


def split_patients(
    patients: Sequence[str], train: int, test: int, seed: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `train` patients and of `test` others. With one seed, training sets are nested."""
    order = np.random.default_rng(seed).permutation(sorted(set(patients)))
    if min(train, test) < 1 or train + test > len(order):
        raise InputError(f"{len(order)} patients cannot be split into {train} to train on and {test} to test")
    return np.flatnonzero(np.isin(patients, order[:train])), np.flatnonzero(np.isin(patients, order[-test:]))


def split_slides(
    groups: Sequence[str], labels: Sequence[str], labelled: int, seed: Sequence[int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Halve the groups, and return the rows to train on with labels, to train on without, and to test.

    `labelled` slides of each class keep their labels. An empty label is never tested.
    """
    rng, names, classes = np.random.default_rng(seed), np.array(labels), sorted(set(labels) - {""})
    for _ in range(TRIES):
        order = rng.permutation(sorted(set(groups)))
        trains, shuffled = np.isin(groups, order[: (len(order) + 1) // 2]), rng.permutation(len(names))
        members = [shuffled[(trains & (names == name))[shuffled]] for name in classes]
        if min(map(len, members)) >= labelled and set(names[~trains]) >= set(classes):
            shown = np.concatenate([each[:labelled] for each in members])
            return shown, np.setdiff1d(np.flatnonzero(trains), shown), np.flatnonzero(~trains & (names != ""))
    raise InputError(f"half of the groups never hold {labelled} slides of each class, with each class left to test")
