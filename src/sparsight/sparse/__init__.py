"""Sparse coding and dictionary learning on plain arrays. Samples and atoms are rows."""

from sparsight.sparse.coding import lasso, nonnegative_lasso, orthogonal_matching_pursuit
from sparsight.sparse.dictionary import learn_dictionary, update_dictionary
from sparsight.sparse.discriminative import learn_discriminative_dictionary

__all__ = [
    "lasso",
    "learn_dictionary",
    "learn_discriminative_dictionary",
    "nonnegative_lasso",
    "orthogonal_matching_pursuit",
    "update_dictionary",
]
