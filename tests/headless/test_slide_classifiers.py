import numpy as np
import pytest

from sparsight.io.models import load_model, model_hash, save_model
from sparsight.progress import silent
from sparsight.slides.classifiers import CLASSIFIERS, Bag
from sparsight.slides.classifiers.self_training import class_shares
from sparsight.slides.model import SlideModel
from sparsight.workflows.slide_classifying import classify
from sparsight.workflows.slide_training import cohort_cases, settings_for, train


def bag(rows, label):
    rows = np.asarray(rows, np.float32)
    return Bag(rows, rows.mean(axis=0), label)


def fitted(method, bags, **changes):
    return CLASSIFIERS[method].fit(bags, settings_for(method, changes=changes), silent)


def said(classifier, rows):
    codes = classifier.encode(np.asarray(rows, np.float32))
    return classifier.decide(np.bincount(codes, minlength=classifier.code_count))[0].argmax()


@pytest.mark.parametrize(
    ("method", "options"),
    [
        *((method, {}) for method in CLASSIFIERS),
        ("sskdh", {"preset": "paper"}),
        ("sskdh", {"settings": {"descriptor": "gist"}}),
    ],
)
def test_every_method_classifies_unseen_tiles_and_survives_its_model_file(tmp_path, tiles, method, options):
    cases = cohort_cases(tiles)
    model = train(cases[:14], method=method, **options)
    save_model(tmp_path / "m.sparsight", model)
    loaded = load_model(tmp_path / "m.sparsight", SlideModel)
    assert model_hash(loaded) == model_hash(model)
    assert sum(classify(loaded, case).verdict.label == case.columns["truth"] for case in cases[14:]) >= 5


def test_the_cells_evidence_adds_up_to_the_score(tiles, slide_model):
    verdict = classify(slide_model, cohort_cases(tiles)[15]).verdict
    np.testing.assert_allclose(
        verdict.evidence[verdict.codes].sum(axis=0) + slide_model.classifier.bias, verdict.scores
    )


def test_the_order_of_the_slides_changes_nothing(tiles, slide_model):
    assert model_hash(train(cohort_cases(tiles)[::-1])) == model_hash(slide_model)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_three_classes(preset):
    rng = np.random.default_rng(0)
    slides = [rng.normal(size=(80, 5)) + 1.5 * np.eye(5)[number % 3] for number in range(45)]
    bags = [bag(rows, number % 3 if number < 9 else -1) for number, rows in enumerate(slides[:30])]
    classifier = CLASSIFIERS["sskdh"].fit(bags, settings_for("sskdh", preset, {"anchors": 30}), silent)
    assert [said(classifier, rows) for rows in slides[30:]] == [0, 1, 2] * 5


@pytest.mark.parametrize("rare_share", [0.5, 0.15])
def test_unlabelled_slides_are_sorted_whatever_their_mix(rare_share):
    rng = np.random.default_rng(0)
    truth = np.r_[[0, 1] * 5, rng.random(300) < rare_share].astype(int)
    rows = rng.normal(size=(310, 20)) + 1.0 * truth[:, None]
    guessed = class_shares((rows - rows.mean(axis=0)) / rows.std(axis=0), np.r_[truth[:10], [-1] * 300]).argmax(axis=1)
    assert np.mean(guessed == truth) > 0.95


def test_a_vote_counts_heads_and_not_their_conviction():
    classifier = fitted("vote", [bag([[-1], [-2]], 0), bag([[1], [2]], 1)])
    assert said(classifier, [[0.5], [0.5], [-100]]) == 1


def test_nearest_words_follow_the_nearest_slide_and_linear_words_the_class():
    a, b, c = np.eye(3).tolist()
    bags = [bag([a] * 9 + [c], 0)] * 5 + [bag([b] * 9 + [c], 1)] * 5 + [bag([a] * 7 + [b] * 3, 1)]
    odd_one = [a] * 15 + [b] * 5
    assert said(fitted("words-nearest", bags, words=30), odd_one) == 1
    assert said(fitted("words-linear", bags[:10], words=30), odd_one) == 0
    assert settings_for("words-linear").words == 2000
