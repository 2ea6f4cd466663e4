"""Accuracy when the test tiles come from another lab: ``python benchmarks/stain_shifts.py COHORT``.

Five labelled tiles a class, ten splits by group. Only the test tiles are restained.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import color

from sparsight.evaluation.metrics import balanced_accuracy
from sparsight.evaluation.splits import split_slides
from sparsight.threads import thread_map
from sparsight.workflows.batch import Input
from sparsight.workflows.slide_cases import SlideCase
from sparsight.workflows.slide_classifying import classify
from sparsight.workflows.slide_training import cohort_cases, train


def hue_turned(rgb, turn):
    return color.hsv2rgb((color.rgb2hsv(rgb) + np.array([turn, 0, 0])) % [1, 2, 2])


def stains_scaled(rgb, haematoxylin, eosin):
    amounts = -np.log(rgb.clip(1 / 255)) @ color.hed_from_rgb
    return np.exp(-(amounts * [haematoxylin, eosin, 1]) @ color.rgb_from_hed)


SHIFTS = {
    "none": lambda rgb: rgb,
    "paler (density x 0.7)": lambda rgb: rgb**0.7,
    "darker (density x 1.4)": lambda rgb: rgb**1.4,
    "hue +11 degrees": lambda rgb: hue_turned(rgb, 0.03),
    "hue -11 degrees": lambda rgb: hue_turned(rgb, -0.03),
    "haematoxylin x 0.8, eosin x 1.3": lambda rgb: stains_scaled(rgb, 0.8, 1.3),
}


def restained(case, shift, path):
    rgb = shift(np.asarray(Image.open(case.path).convert("RGB")) / 255)
    Image.fromarray((255 * rgb.clip(0, 1)).round().astype(np.uint8)).save(path, compress_level=1)
    return SlideCase.from_input(Input(case.name, path))


def accuracy(model, cases, truth):
    verdicts = thread_map(lambda case: classify(model, case).verdict, cases)
    return balanced_accuracy(truth, [each.label if each else "" for each in verdicts])


def main(cohort, folder):
    cases = cohort_cases(cohort)
    labels, groups = [case.label for case in cases], [case.columns["group"] or case.name for case in cases]
    splits = [split_slides(groups, labels, 5, [seed]) for seed in range(10)]
    models = [
        train([cases[i] for i in shown] + [replace(cases[i], label="") for i in hidden]) for shown, hidden, _ in splits
    ]
    for name, shift in SHIFTS.items():
        shifted = thread_map(
            lambda i, shift=shift: restained(cases[i], shift, Path(folder, f"{i}.png")), range(len(cases))
        )
        scores = [
            accuracy(model, [shifted[i] for i in test], [labels[i] for i in test])
            for model, (*_, test) in zip(models, splits, strict=True)
        ]
        print(f"{name}: {np.mean(scores):.3f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], scratch)
