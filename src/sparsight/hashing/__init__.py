"""Hash functions learned from a few labelled rows and many unlabelled ones. Arrays only.

The learners are in `sparsight.hashing.hashers`, apart from the functions that they learn, so that
applying a model does not load scikit-learn.
"""
