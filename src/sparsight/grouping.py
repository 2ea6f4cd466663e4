"""Rows that belong together."""

import numpy as np


def groups(keys: np.ndarray) -> list[np.ndarray]:
    """The indices of the rows of `keys` that are equal, for each distinct row.

    >>> groups(np.array([[1, 0], [0, 0], [1, 0]]))
    [array([1]), array([0, 2])]
    """
    order = np.lexsort(keys.T[::-1])
    return np.split(order, np.flatnonzero(np.diff(keys[order], axis=0).any(axis=1)) + 1) if len(keys) else []
