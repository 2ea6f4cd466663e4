import re
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK, dice, phantom, write_series
from qtpy.QtCore import Qt
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import QFileDialog, QInputDialog

from sparsight.errors import InputError
from sparsight.io.scans import write_labels, write_scan
from sparsight.plugin.demo import open_demo

NAMES = ("CT: Candidate region", "CT: Distance transform", "CT: Train", "CT: Segment")


@pytest.fixture
def sample(viewer):
    return viewer.open_sample("napari-sparsight", "infant_ct")


def make_quick(training):
    for name, value in QUICK.items():
        training.settings[name].value = value


def test_the_whole_job_by_clicking(viewer, dock, click, qtbot, sample, tmp_path, monkeypatch):
    region, distance, training, segmenting = map(dock, NAMES)
    truth = sample[1].data

    click(region, region.find_button)
    mask = viewer.layers["infant_ct region"]
    click(distance, distance.show_button)
    depth = viewer.layers["infant_ct distance (mm)"]
    assert depth.data[12, 96, 96] > 40
    mask.paint((12, 96, 96), 0)
    qtbot.waitUntil(lambda: depth.data[12, 96, 96] == 0)
    mask.undo()
    qtbot.waitUntil(lambda: depth.data[12, 96, 96] > 40)
    mask.paint((12, 96, 96), 0)

    before = mask.data.sum()
    region.settings["enclosure"].value = 1.0
    qtbot.waitUntil(lambda: mask.data.sum() < before)
    region.settings["enclosure"].value = 0.6
    qtbot.waitUntil(lambda: mask.data.sum() == before)
    assert mask.data[12, 96, 96] == 0

    click(training, training.draft_button)
    draft = viewer.layers["infant_ct draft"]
    draft.data[:] = truth
    make_quick(training)
    click(training, training.train_button)

    viewer.dims.set_current_step(0, 12)
    click(segmenting, segmenting.slice_button)
    result = viewer.layers["infant_ct labels"]
    assert np.flatnonzero(result.data.any(axis=(1, 2))).tolist() == [12]
    assert "Partial" in segmenting.coverage.text()
    result.paint((12, 10, 10), 3)
    click(segmenting, segmenting.stack_button)
    assert (result.data[12, 10, 10], result.data[12, 96, 96]) == (3, 0)
    assert dice(result.data == 3, truth == 3) > 0.8
    assert segmenting.table.item(2, 1).text() == f"{segmenting.volumes['subdural']:.1f}"

    before = segmenting.volumes["subdural"]
    result.paint((12, 10, 40), 3)
    qtbot.waitUntil(lambda: segmenting.volumes["subdural"] > before)
    for panel, name in ((segmenting, "v.csv"), (training, "m.sparsight")):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, name=name: (str(tmp_path / name), ""))
        click(panel, panel.save_button)
    assert pd.read_csv(tmp_path / "v.csv").subdural_ml[0] == pytest.approx(segmenting.volumes["subdural"], abs=0.01)
    segmenting.shared.ct_model = None
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "m.sparsight"), ""))
    click(segmenting, segmenting.load_button)
    assert segmenting.stack_button.isEnabled()


def test_training_on_strokes_and_a_cohort_together(viewer, dock, click, sample, tmp_path):
    write_scan(tmp_path / "a.nii.gz", phantom(4).scan)
    write_labels(tmp_path / "b.nii.gz", phantom(4).labels)
    (tmp_path / "cohort.csv").write_text("image,labels\na.nii.gz,b.nii.gz\n")
    training = dock("CT: Train")
    make_quick(training)
    training.classes.value = "brain, csf, subdural, cyst"
    click(training, training.empty_button)
    with pytest.raises(InputError, match="infant_ct strokes: is empty"):
        click(training, training.train_button)
    viewer.layers["infant_ct strokes"].paint((12, 96, 80), 4)
    training.cohort.value = tmp_path / "cohort.csv"
    click(training, training.train_button)
    assert str(training.shared.ct_model) == "flis-net, 2 scans: brain, csf, subdural, cyst"


def test_a_button_that_cannot_run_says_why(viewer, dock):
    segmenting = dock("CT: Segment")
    assert not segmenting.stack_button.isEnabled()
    assert segmenting.stack_button.toolTip() == segmenting.hint.text() == "Open a head CT first."
    viewer.open_sample("napari-sparsight", "infant_ct")
    assert segmenting.stack_button.toolTip() == "Train or load a model first."
    with pytest.raises(InputError, match="load a model"):
        segmenting.segment_stack()


def test_cancel_stops_training_while_the_window_stays_alive(dock, qtbot, sample):
    training = dock("CT: Train")
    training.add_pair(*sample)
    training.train_button.click()
    qtbot.waitUntil(lambda: training.jobs.bar.value() > 0)
    assert not training.train_button.isEnabled()
    training.jobs.cancel_button.click()
    training.wait()
    assert (training.jobs.status.text(), training.shared.ct_model) == ("Cancelled.", None)


def test_closing_the_scan_or_the_widget_during_a_job_is_harmless(viewer, dock, qtbot, sample, ct_model):
    segmenting = dock("CT: Segment")
    segmenting.use_model(ct_model)
    segmenting.segment_stack()
    viewer.layers.remove(sample[0])
    segmenting.wait()
    assert segmenting.jobs.status.text() == "infant_ct was closed."

    viewer.add_layer(sample[0])
    threads = threading.active_count()
    segmenting.segment_stack()
    viewer.window.remove_dock_widget(segmenting)
    segmenting.deleteLater()
    qtbot.waitUntil(lambda: threading.active_count() <= threads)
    viewer.layers.remove(sample[1])
    assert len(viewer.layers) == 1


def test_the_user_chooses_among_series(viewer, dock, tmp_path, monkeypatch):
    for series in (1, 2):
        write_series(tmp_path, phantom(0).scan.hu[: series + 1], range(series + 1), series=series)
    monkeypatch.setattr(QInputDialog, "getItem", lambda _, __, ___, items, **options: (items[1], True))
    region = dock("CT: Candidate region")
    region.open(tmp_path)
    region.wait()
    assert len(region.image.value.data) == 3


def test_a_saved_region_can_be_used_again(viewer, dock, click, sample, ct_model):
    region, segmenting = dock("CT: Candidate region"), dock("CT: Segment")
    sample[1].data[:, :96] = 0
    click(region, region.use_button)
    segmenting.use_model(ct_model)
    click(segmenting, segmenting.stack_button)
    np.testing.assert_array_equal(viewer.layers["infant_ct labels"].data > 0, sample[1].data > 0)


def test_a_click_on_the_scan_shows_that_pixels_code(viewer, dock, qtbot, sample, ct_model):
    coding = dock("CT: Sparse code")
    coding.use_model(ct_model)
    viewer.dims.set_current_step(0, 12)
    canvas = coding.window().findChild(QOpenGLWidget)
    qtbot.waitUntil(lambda: not coding.visibleRegion().isEmpty())
    qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton)
    coding.wait()
    assert coding.code.weights.any()
    assert coding.shares.text().startswith("On the atoms of brain")


@pytest.mark.slow
def test_the_demo_ends_with_both_jobs_done(viewer, tmp_path):
    widgets = open_demo(viewer, tmp_path)
    widgets["CT: Segment"].wait()
    widgets["Slides: Classifier"].wait()
    results = widgets["Slides: Classifier"].results
    assert (results.label == results.truth).mean() > 0.9
    assert dice(viewer.layers["infant_ct labels"].data == 3, viewer.layers["infant_ct_truth"].data == 3) > 0.7


@pytest.mark.slow
def test_the_scripts_in_the_docs_run(new_viewer, tmp_path, monkeypatch):
    new_viewer().close()
    page = (Path(__file__).parents[2] / "docs" / "scripting.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = {}
    for script in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(script, names)
    names["viewer"].close()
    assert pd.read_csv("volumes.csv").subdural_ml[0] > 50
