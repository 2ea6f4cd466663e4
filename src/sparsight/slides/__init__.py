"""Whole slides: tissue, nuclei, descriptors and slide classifiers."""
