import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import check_estimator

from sparsight.hashing.hashers import HASHERS, KSDH, KSH, SDH, SSH, SSKDH
from sparsight.hashing.histograms import HistogramClassifier


def cells(seed=0, classes=2, labelled=90, unlabelled=200, apart=1.5):
    rng = np.random.default_rng(seed)
    truth = np.arange(labelled + unlabelled) % classes
    rows = rng.normal(size=(len(truth), 6)) + apart * np.eye(6)[truth]
    return rows, np.where(np.arange(len(truth)) < labelled, truth, -1), truth


def dense(hasher, rows, labels):
    """The centred kernels (anchors by cells) and S, straight from Eqs. 1 and 2."""
    known, distances = labels >= 0, cdist(hasher.functions_.kernel.anchors, rows, "sqeuclidean")
    kernel = np.exp(-distances / (2 * distances[:, known].mean()))
    kernel -= kernel[:, known].mean(axis=1, keepdims=True)
    return kernel[:, known], kernel, np.where(labels[known][:, None] == labels[known], 1.0, -1.0)


def same_up_to_sign(first, second):
    return np.abs(np.corrcoef(first, second)[range(len(first)), range(len(first), 2 * len(first))]).min() > 0.9999


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("kind", "classes", "bits"), [(SSKDH, 2, 4), (SSKDH, 3, 8), (KSDH, 2, 4)])
def test_the_constraints_of_eq_8(seed, kind, classes, bits):
    rows, labels, _ = cells(seed, classes)
    relaxed = kind(bits, anchors=20).fit(rows, labels).relaxed_codes_
    np.testing.assert_allclose(relaxed @ relaxed.T, 90 * np.eye(bits), atol=1e-8)
    np.testing.assert_allclose(relaxed.sum(axis=1), 0, atol=1e-8)


@pytest.mark.parametrize(("kind", "eta"), [(SSKDH, 0.05), (KSDH, 0)])
def test_agreement_with_a_dense_computation(kind, eta):
    rows, labels, _ = cells(classes=4)
    hasher = kind(bits=3, anchors=12, eta=0.05).fit(rows, labels)
    labelled, kernel, similarity = dense(hasher, rows, labels)
    objective = labelled @ similarity @ labelled.T + eta * kernel @ kernel.T
    solver = np.linalg.inv(labelled @ labelled.T + 1e-4 * np.eye(12)) @ labelled
    codes = np.sign(np.linalg.eigh(objective)[1][:, :-4:-1].T @ labelled)
    for _ in range(50):
        target = codes @ (solver.T @ objective @ solver + 1e-4 * np.eye(90))
        left, _, right = np.linalg.svd(target - target.mean(axis=1, keepdims=True), full_matrices=False)
        relaxed = np.sqrt(90) * left @ right
        codes = np.sign(relaxed)
    np.testing.assert_allclose(
        np.abs(hasher.functions_.margins(rows).T), np.abs(relaxed @ solver.T @ kernel), atol=1e-6
    )


def test_unlabelled_cells_move_sskdh_and_not_ksdh():
    rows, labels, _ = cells()
    moved = np.where(labels[:, None] < 0, rows * [1, 1, 4, 1, 1, 1], rows)
    for kind, changes in ((SSKDH, True), (KSDH, False)):
        before, after = (kind(anchors=20).fit(each, labels).transform(rows) for each in (rows, moved))
        assert np.array_equal(before, after) != changes


def test_ssh_is_the_top_eigenvectors():
    rows, labels, _ = cells(classes=3)
    hasher = SSH(bits=3, anchors=12, eta=0.5).fit(rows, labels)
    labelled, kernel, similarity = dense(hasher, rows, labels)
    vectors = np.linalg.eigh(labelled @ similarity @ labelled.T + 0.5 * kernel @ kernel.T)[1][:, :-4:-1].T
    assert same_up_to_sign(hasher.functions_.projection, vectors)


def test_each_ksh_bit_fits_what_the_others_left():
    rows, labels, _ = cells(classes=4, apart=6)
    hasher = KSH(bits=3, anchors=20).fit(rows, labels)
    codes, similarity = 2.0 * hasher.transform(rows[:90]) - 1, dense(hasher, rows, labels)[2]
    errors = [np.square(codes[:, :bits] @ codes[:, :bits].T - 3 * similarity).sum() for bits in range(4)]
    assert (np.diff(errors) < 0).all()
    assert np.abs(np.corrcoef(codes.T) - np.eye(3)).max() < 0.3


def test_sdh_gives_each_class_one_code_from_which_it_is_read_linearly():
    rows, labels, truth = cells(classes=3, apart=7)
    codes = 2.0 * SDH(bits=8, anchors=20).fit(rows, labels).transform(rows) - 1
    weights = np.linalg.lstsq(codes, np.eye(3)[truth])[0]
    assert np.mean((codes @ weights).argmax(axis=1) == truth) > 0.98
    usual = np.array([codes[truth == label].mean(axis=0) for label in range(3)])
    assert np.sum(np.abs(usual).min(axis=0) > 0.9) >= 4


def test_memory_is_linear_in_the_cells():
    rows, labels, _ = cells(labelled=8000, unlabelled=30_000)
    tracemalloc.start()
    SSKDH(anchors=30).fit(rows, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000**2  # an eighth of what S alone would take


@pytest.mark.parametrize("estimator", [*(kind(bits=1, anchors=5) for kind in HASHERS.values()), HistogramClassifier(2)])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_conventions(estimator):
    check_estimator(estimator)


def test_histograms_are_judged_by_shape_and_not_by_size():
    rng, shapes = np.random.default_rng(0), [[0.6, 0.2, 0.2], [0.2, 0.6, 0.2], [0.2, 0.2, 0.6]]
    classifier = HistogramClassifier().fit([rng.multinomial(100, p) for p in shapes * 5], list("abc") * 5)
    assert classifier.predict(np.multiply(shapes, [[9000], [10], [50]])).tolist() == list("abc")
