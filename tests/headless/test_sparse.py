import numpy as np
import pytest
from sklearn.linear_model import Lasso, orthogonal_mp

from sparsight.sparse import (
    lasso,
    learn_dictionary,
    learn_discriminative_dictionary,
    nonnegative_lasso,
    orthogonal_matching_pursuit,
    update_dictionary,
)
from sparsight.sparse.dictionary import unit_rows


def problem(seed, atoms=60, features=25, common=0.0, count=40):
    """`common` adds one direction to every atom, which makes them nearly collinear as CT patches are."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, features)) + common, unit_rows(rng.normal(size=(atoms, features)) + common)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("atoms", "features", "common"), [(60, 25, 0), (20, 40, 0), (240, 121, 30), (200, 4, 0)])
@pytest.mark.parametrize("penalty", [0.001, 0.3])
def test_lasso_meets_its_optimality_conditions(seed, atoms, features, common, penalty):
    samples, dictionary = problem(seed, atoms, features, common)
    dictionary[1] = dictionary[0]
    codes = nonnegative_lasso(samples, dictionary, penalty).toarray()
    slack = (samples - codes @ dictionary) @ dictionary.T - penalty
    assert codes.min() >= 0
    assert slack.max() < 1e-6
    assert np.abs(slack[codes > 0]).max() < 1e-6


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-6), (np.float32, 1e-4)])
@pytest.mark.parametrize(("atoms", "features", "common"), [(70, 17, 0), (33, 33, 0), (240, 60, 30), (100, 3, 5)])
def test_errors_do_not_build_up_from_sample_to_sample(dtype, tolerance, atoms, features, common):
    samples, dictionary = problem(1, atoms, features, common, count=1100)
    samples, dictionary = unit_rows(samples).astype(dtype), dictionary.astype(dtype)
    codes = nonnegative_lasso(samples, dictionary, 1e-4)
    slack = (samples - codes.toarray().astype(float) @ dictionary) @ dictionary.T - 1e-4
    assert codes.dtype == dtype
    assert codes.data.min() > 0
    assert slack.max() < tolerance
    assert np.abs(slack[codes.toarray() > 0]).max() < tolerance


@pytest.mark.parametrize(("solve", "positive"), [(nonnegative_lasso, True), (lasso, False)])
def test_lasso_agrees_with_scikit_learn(solve, positive):
    samples, dictionary = problem(0)
    peer = Lasso(0.2 / 25, positive=positive, fit_intercept=False, tol=1e-12, max_iter=100_000)
    expected = peer.fit(dictionary.T, samples.T).coef_
    np.testing.assert_allclose(solve(samples, dictionary, 0.2).toarray(), expected, atol=1e-6)


@pytest.mark.parametrize("nonzeros", [1, 5, 16, 17, 22])
def test_pursuit_agrees_with_scikit_learn_and_leaves_an_orthogonal_residual(nonzeros):
    samples, dictionary = problem(nonzeros)
    codes = orthogonal_matching_pursuit(samples, dictionary, nonzeros).toarray()
    np.testing.assert_allclose(codes, orthogonal_mp(dictionary.T, samples.T, n_nonzero_coefs=nonzeros).T, atol=1e-9)
    assert np.abs(((samples - codes @ dictionary) @ dictionary.T)[codes != 0]).max() < 1e-9


def test_pursuit_stops_when_a_sample_is_explained():
    _, dictionary = problem(0)
    codes = orthogonal_matching_pursuit(np.array([3 * dictionary[7], np.zeros(25)]), dictionary, 5)
    assert codes.nnz == 1
    assert codes[0, 7] == pytest.approx(3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_pursuit_takes_no_more_atoms_than_are_independent(dtype):
    samples, few = problem(0, atoms=3)
    dictionary = unit_rows(np.random.default_rng(0).normal(size=(40, 3)) @ few).astype(dtype)
    codes = orthogonal_matching_pursuit(samples.astype(dtype), dictionary, 8)
    assert (np.diff(codes.indptr) == 3).all()
    np.testing.assert_allclose(codes @ dictionary, samples @ np.linalg.pinv(few) @ few, atol=1e-4)


def test_codes_do_not_depend_on_the_thread_count(monkeypatch):
    samples, dictionary = problem(0, count=5000)
    results = []
    for threads in "13":
        monkeypatch.setenv("SPARSIGHT_THREADS", threads)
        results.append(nonnegative_lasso(samples, dictionary, 0.2).toarray())
    np.testing.assert_array_equal(*results)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("solve", [nonnegative_lasso, orthogonal_matching_pursuit])
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("where", range(2))
def test_one_bad_number_is_refused(solve, value, where):
    arrays = problem(0)
    arrays[where][7, 3] = value
    with pytest.raises(ValueError, match="finite"):
        solve(*arrays, 1)


def test_samples_of_another_length_are_refused():
    with pytest.raises(ValueError, match="length"):
        nonnegative_lasso(np.ones((2, 3)), problem(0)[1], 0.1)


@pytest.mark.parametrize("seed", range(4))
def test_the_update_lowers_the_cost_even_when_it_is_not_convex(seed):
    rng = np.random.default_rng(seed)
    cross, dictionary = problem(seed, atoms=12, count=12)
    codes, rival_codes = rng.normal(size=(2, 30, 12))
    gram = codes.T @ codes - rival_codes.T @ rival_codes
    assert np.linalg.eigvalsh(gram)[0] < 0
    costs = []
    for _ in range(5):
        costs.append(-2 * np.sum(cross * dictionary) + np.trace(dictionary.T @ gram @ dictionary))
        dictionary = update_dictionary(dictionary, cross, gram)
    assert (np.diff(costs) < 0).all()
    np.testing.assert_allclose(np.linalg.norm(dictionary, axis=1), 1)


def test_learning_recovers_the_atoms_that_made_the_samples():
    rng = np.random.default_rng(0)
    truth = unit_rows(rng.normal(size=(6, 30)))
    samples = (rng.normal(size=(3000, 6)) * (rng.random((3000, 6)) < 0.3)) @ truth + rng.normal(0, 0.01, (3000, 30))
    learned = learn_dictionary(samples, 12, 0.1, batches=60)
    assert np.abs(learned @ truth.T).max(axis=0).min() > 0.97


def test_the_rival_term_makes_atoms_represent_other_classes_worse():
    rng = np.random.default_rng(0)
    own, rivals = (unit_rows(rng.normal(size=20) + 0.8 * rng.normal(size=(600, 20))) for _ in range(2))
    errors = []
    for rho in (0, 0.02):
        dictionary, classifier = learn_discriminative_dictionary(
            own, np.tile([1, 0], (600, 1)), rivals, atoms=8, penalty=0.2, label_weight=1, rival_weight=rho
        )
        joint, stacked = unit_rows(np.hstack([dictionary, classifier])), np.hstack([rivals, np.tile([1, 0], (600, 1))])
        errors.append(np.square(stacked - orthogonal_matching_pursuit(stacked, joint, 3) @ joint).sum())
        np.testing.assert_allclose(np.linalg.norm(dictionary, axis=1), 1)
        np.testing.assert_allclose(classifier[:, 1], 0, atol=1e-9)
        assert np.median(nonnegative_lasso(own, dictionary, 0.01) @ classifier[:, 0]) > 0.5
    assert errors[1] > 1.02 * errors[0]
