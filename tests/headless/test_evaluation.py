import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from sparsight.ct.grid import Grid
from sparsight.ct.scan import LabelMap
from sparsight.errors import InputError
from sparsight.evaluation.metrics import balanced_accuracy, mean_auc
from sparsight.evaluation.splits import split_patients, split_slides
from sparsight.evaluation.statistics import anova, tukey
from sparsight.io.scans import write_labels
from sparsight.workflows import slide_evaluating
from sparsight.workflows.comparing import Design
from sparsight.workflows.samples import write_phantoms


def test_ct_scores_of_known_shapes(tmp_path, command):
    grid = Grid.regular((3, 100, 100), (5, 0.5, 0.5))
    radius = np.hypot(*np.ogrid[-50:50, -50:50])
    truth, found = (np.array([radius < size] * 3, np.uint8) for size in (40, 30))
    truth[2] = 0  # an unlabelled slice
    write_labels(tmp_path / "truth.nii.gz", LabelMap(truth * 2, grid, {2: "Brain"}))
    write_labels(tmp_path / "out/a_labels.nii.gz", LabelMap(found, grid, {1: "brain", 2: "csf"}))
    (tmp_path / "c.csv").write_text("image,labels\na.nii.gz,truth.nii.gz\n")
    command("ct", "evaluate", tmp_path / "c.csv", tmp_path / "out", "-o", tmp_path / "scores.csv")
    brain, csf = pd.read_csv(tmp_path / "scores.csv").itertuples()
    assert brain.dice == pytest.approx(2 * 30**2 / (30**2 + 40**2), abs=0.005)
    assert brain.surface_mm == pytest.approx(5, abs=0.2)
    assert brain.volume_error_ml == pytest.approx(np.pi * (15**2 - 20**2) * 10 / 1000, rel=0.01)
    assert np.isnan(csf.dice)


@pytest.mark.parametrize("seed", range(3))
def test_slide_scores_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth, odds = rng.choice(list("abc"), 60).tolist(), rng.multinomial(10, [1 / 3] * 3, 60) / 10
    said = np.array(list("abc"))[odds.argmax(axis=1)].tolist()
    assert balanced_accuracy(truth, said) == pytest.approx(metrics.balanced_accuracy_score(truth, said))
    expected = metrics.roc_auc_score(truth, odds, multi_class="ovr")
    assert mean_auc(truth, pd.DataFrame(odds, columns=list("abc"))) == pytest.approx(expected)


def test_a_slide_without_a_verdict_counts_as_wrong(tmp_path, command):
    (tmp_path / "c.csv").write_text("image,label\n1.png,a\n2.png,a\n3.png,B\n4.png,\n")
    (tmp_path / "r.csv").write_text("image,label,p_a,p_b\n1.png,a,0.9,0.1\n2.png,,,\n3.png,b,0.2,0.8\n4.png,a,1,0\n")
    scores = json.loads(command("slide", "evaluate", tmp_path / "c.csv", tmp_path / "r.csv", "--json"))
    assert (scores["slides"], scores["balanced_accuracy"], scores["auc"]) == (3, 0.75, 1)
    assert scores["confusion"]["a"] == {"(none)": 1, "B": 0, "a": 1}


@pytest.mark.parametrize("seed", range(5))
def test_splits_keep_groups_whole(seed):
    groups = np.random.default_rng(seed).choice(list("abcdefghijkl"), 80)
    labels = np.resize(["x", "y", ""], 80)
    training, testing = split_patients(groups.tolist(), 4, 5, [seed])
    assert (len(set(groups[training])), len(set(groups[testing]) - set(groups[training]))) == (4, 5)
    shown, hidden, testing = split_slides(groups.tolist(), labels.tolist(), 3, [seed])
    assert sorted(labels[shown]) == ["x"] * 3 + ["y"] * 3
    assert not set(groups[testing]) & set(groups[np.r_[shown, hidden]])


def test_statistics_count_a_patient_once_however_often_tested():
    samples = np.linspace(0, 1, 8) + np.array([[0], [0.2], [1]])
    rows = [
        (m, "", "csf", case, score) for m, some in zip("abc", samples, strict=True) for case, score in enumerate(some)
    ]
    scores = pd.DataFrame(rows * 4, columns=["method", "value", "class", "case", "score"])
    assert anova(scores).p[0] == pytest.approx(stats.f_oneway(*samples).pvalue)
    assert (tukey(scores).p < 0.05).tolist() == [False, True, True]


@pytest.mark.slow
def test_ct_compare_sweeps_the_training_size(tmp_path, command):
    cohort = write_phantoms(tmp_path, 4, size=96)
    options = "--methods flis,intensity --sweep train_size=1,2 --repeats 1 --set samples=3000 --set pixel_mm=2.5"
    command("ct", "compare", cohort, "-o", tmp_path / "out", *options.split(), "--set", "atoms=6")
    results = pd.read_csv(tmp_path / "out/results.csv")
    brain = results[(results.metric == "dice") & (results["class"] == "brain")]
    assert brain.groupby(["method", "value"]).size().tolist() == [2] * 4
    assert brain.case.nunique() == 2
    assert {"train_s", "segment_s", "model_mb"} <= set(results.metric)
    page = (tmp_path / "out/figures.html").read_text(encoding="utf-8")
    assert all(title in page for title in ("ANOVA", "Tukey", "Sparse codes"))


def test_a_stopped_comparison_resumes_and_a_changed_one_does_not_reuse_runs(tmp_path, tiles):
    table = pd.read_csv(tiles)
    table.assign(image=[tiles.parent / name for name in table.image], label=table.truth).to_csv(tmp_path / "c.csv")
    design = Design(["sskdh", "vote"], "bits", ["2", "3"], repeats=2)

    def compare(design, progress=lambda *_: None):
        return slide_evaluating.compare(tmp_path / "c.csv", design, tmp_path / "out", labelled=3, progress=progress)

    def stop_half_way(fraction, message):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(design, stop_half_way)
    finished = {path: path.read_text() for path in tmp_path.glob("out/runs/*")}
    results = compare(design)
    assert len(finished) == 3
    assert all(path.read_text() == text for path, text in finished.items())
    assert results[results.metric == "balanced_accuracy"].score.tolist() == pytest.approx([1] * 8, abs=0.25)
    compare(Design(["sskdh"], repeats=1, changes={"bits": 2, "anchors": 20}))
    assert len(list(tmp_path.glob("out/runs/*"))) == 6 + 1
    with pytest.raises(InputError, match="has the setting 'bitz'"):
        compare(Design(["sskdh"], "bitz", ["2"]))
