"""The defining step of each CT system that FLIS is compared with."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

from sparsight.ct.grid import Grid
from sparsight.ct.head import Head
from sparsight.ct.labelling import segment
from sparsight.ct.sampling import Case
from sparsight.ct.scan import LabelMap, Scan
from sparsight.errors import InputError
from sparsight.learners import fit_logistic
from sparsight.workflows import slide_training
from sparsight.workflows.ct_training import train

GRID = Grid.regular((2, 60, 120), (5, 1, 1))
LEFT = np.broadcast_to(np.arange(120) >= 60, GRID.shape)
BRIGHT = np.broadcast_to(np.arange(60)[:, None] // 15 % 2 == 1, GRID.shape)


def striped(labels, seed=0):
    hu = np.where(BRIGHT, 45, 10) + np.random.default_rng(seed).normal(0, 2, GRID.shape)
    hu[:, 0, 0], hu[:, 0, 4] = -1000, 1000
    return Case(Scan(hu, GRID), LabelMap((1 + labels).astype(np.uint8), GRID), np.ones(GRID.shape, bool))


def accuracy(method, labels, **settings):
    model, unseen = train([lambda: striped(labels)], method=method, settings=settings), striped(labels, seed=1)
    return np.mean(segment(model.segmenter, unseen.scan, unseen.region).values == unseen.labels.values)


@pytest.mark.parametrize(("method", "settings"), [("src", {}), ("ddls", {"atoms": 6, "step_mm": 20, "patches": 300})])
def test_local_dictionaries_learn_that_a_look_means_different_things_in_different_places(method, settings):
    assert accuracy(method, BRIGHT ^ LEFT, patch_mm=3, samples=8000, **settings) > 0.85


def test_the_intensity_baseline_knows_intensity_and_nothing_else():
    assert accuracy("intensity", BRIGHT, samples=3000) > 0.97
    assert accuracy("intensity", BRIGHT ^ LEFT, samples=3000) < 0.6


def test_src_gives_each_class_its_share_of_the_code():
    case = striped(BRIGHT)
    src = train([lambda: case], method="src", settings={"patch_mm": 1, "samples": 300, "penalty": 1e-4}).segmenter
    atoms = np.array([[0, 1], [1, 0]], np.float16)  # the constant alone, and the pixel alone
    src = replace(src, patches=atoms, patch_classes=np.array([0, 1]), places_mm=np.zeros((2, 3)))
    head = Head(case.scan, case.region, 1)
    hu = head.plane(0).hu[20, 50]
    assert src.classify(head)(0)[1, 20, 50] == pytest.approx(hu / (hu + 30), abs=1e-3)


def test_without_the_deep_extra_the_user_is_told_what_to_install(monkeypatch, tiles):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"pip install \"\.\[deep\]\""):
        train([lambda: striped(BRIGHT)], method="dnis")
    with pytest.raises(InputError, match="dinov2 descriptor needs the 'deep' extra"):
        slide_training.train(slide_training.cohort_cases(tiles), settings={"descriptor": "dinov2"})


@pytest.mark.parametrize(("count", "balanced"), [(2, True), (3, False)])
def test_logistic_regression_gives_scikit_learns_probabilities(count, balanced):
    rng = np.random.default_rng(count)
    classes = rng.choice(count, 200, p=np.arange(1, count + 1) / sum(range(count + 1)))
    rows = rng.normal(size=(200, 6)) + np.eye(6)[classes]
    weights, bias = fit_logistic(rows, classes, 0.1, balanced=balanced)
    peer = LogisticRegression(C=0.1, class_weight="balanced" if balanced else None).fit(rows, classes)
    np.testing.assert_allclose(special.softmax(rows @ weights + bias, axis=1), peer.predict_proba(rows), atol=2e-3)
