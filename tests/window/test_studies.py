"""Each study from start to finish, through the widgets."""

import json
import subprocess
import sys

import highdicom
import numpy as np
import pandas as pd
import pytest
import shapely
import SimpleITK as sitk
from helpers import QUICK, dice, phantom, write_series
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractButton, QAbstractSpinBox, QComboBox, QFileDialog, QLineEdit, QTableWidget

from sparsight.io.cells import write_cells
from sparsight.io.scans import read_labels
from sparsight.io.slides import write_slide
from sparsight.plugin.demo import TABS
from sparsight.slides.phantom import TISSUES, make_tile


def answer(monkeypatch, *paths):
    """Let the next file dialogs give these paths."""
    given = iter(map(str, paths))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: next(given))
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (next(given), ""))


def paint_strokes(layer, truth, z):
    layer.brush_size = 2
    for value in (1, 2, 3):
        pixels = np.argwhere(truth[z] == value)
        for row, column in pixels[:: len(pixels) // 40]:
            layer.paint((z, row, column), value)


@pytest.fixture
def infants(tmp_path):
    for number, (patient, timepoint) in enumerate([("a", "1 before"), ("a", "2 after"), ("b", "1 before")]):
        scan, day = phantom((0, 1, 4)[number]).scan, f"2026010{number + 1}"
        folder = tmp_path / "scans" / patient / timepoint
        write_series(folder, scan.hu, 6 * np.arange(22), spacing=scan.grid.pixel_mm, series=number + 1, StudyDate=day)
    return tmp_path / "scans"


def test_a_hydrocephalus_study(viewer, dock, click, qtbot, infants, tmp_path, monkeypatch):
    study, training, segmenting, coding = map(dock, ("CT: Study", "CT: Train", "CT: Segment", "CT: Sparse code"))
    for name, value in QUICK.items():
        training.settings[name].value = value
    answer(monkeypatch, infants, tmp_path / "work")
    click(study, study.folder_button)
    assert [study.table.item(row, 0).text() for row in range(3)] == ["a_1 before", "2 after", "b_1 before"]

    click(training, training.empty_button)
    strokes, truth = viewer.layers["a_1 before strokes"], phantom(0).labels.values
    paint_strokes(strokes, truth, 13)
    training.wait()
    preview = viewer.layers["a_1 before preview"]
    assert dice(preview.data[13] == 3, truth[13] == 3) > 0.7
    assert (viewer.layers.selection.active, strokes.mode) == (strokes, "paint")
    viewer.dims.set_current_step(0, 15)
    qtbot.waitUntil(lambda: preview.data[15].any())

    click(training, training.train_button)
    click(study, study.next_button)
    assert [layer.name for layer in viewer.layers] == ["2 after"]
    click(segmenting, segmenting.stack_button)
    result, doubt, truth = viewer.layers["2 after labels"], viewer.layers["2 after doubt (%)"], phantom(1).labels.values
    click(segmenting, segmenting.doubt_button)
    areas = np.count_nonzero(doubt.data > 50, axis=(1, 2))
    assert doubt.visible
    assert areas[viewer.dims.current_step[0]] > 0.8 * areas.max()
    wrong = (result.data != truth) & (truth > 0) & (result.data > 0)
    assert doubt.data[wrong].mean() > 1.5 * doubt.data[(result.data == truth) & (truth > 0)].mean()

    for z in (10, 14):
        result.data_setitem(np.nonzero(wrong & (np.arange(22) == z)[:, None, None]), truth[z][wrong[z]])
    click(segmenting, segmenting.learn_button)
    assert str(segmenting.shared.ct_model).startswith("flis-net, 2 scans")
    np.testing.assert_array_equal(result.data[14][wrong[14]], truth[14][wrong[14]])
    assert np.mean(result.data[12][wrong[12]] == truth[12][wrong[12]]) > 0.5
    assert segmenting.measures["ventricles_ml"] > segmenting.measures["other_csf_ml"] > 0

    row, column = np.argwhere(truth[12] == 2)[np.count_nonzero(truth[12] == 2) // 2]
    coding.inspect(result.data_to_world((12, row, column)))
    coding.wait()
    assert coding.code.shares({1: "brain", 2: "csf", 3: "subdural"})["csf"] > 0.5
    assert coding.atoms.rowCount() == 12

    for name in ("a.seg.nrrd", "a.dcm"):
        result.save(str(tmp_path / name), plugin="napari-sparsight")
    np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "a.seg.nrrd")), result.data)
    assert highdicom.seg.segread(tmp_path / "a.dcm").pixel_array.sum() == np.count_nonzero(result.data)

    accepted = result.data.copy()
    click(study, study.accept_button)
    click(study, study.all_button)
    volumes = pd.read_csv(tmp_path / "work/volumes.csv")
    assert (volumes.corrected.tolist(), volumes.patient.tolist()) == ([False, True, False], ["a", "a", "b"])
    np.testing.assert_array_equal(read_labels(tmp_path / "work/2 after_labels.nii.gz").values, accepted)
    assert (tmp_path / "work/report.html").read_text().count("over time") == 2
    assert "b_1 before labels" in viewer.layers


def test_work_survives_closing_napari_without_saving(qtbot, new_viewer, infants, tmp_path, ct_model):
    def session():
        viewer = new_viewer()
        return viewer, *(
            viewer.window.add_plugin_dock_widget("napari-sparsight", f"CT: {name}")[1]
            for name in ("Study", "Train", "Segment")
        )

    viewer, study, training, segmenting = session()
    study.start(infants, tmp_path / "work")
    study.wait()
    segmenting.use_model(ct_model)
    segmenting.segment_stack()
    segmenting.wait()
    study.wait()
    training.add_empty()
    viewer.layers["a_1 before strokes"].paint((9, 80, 80), 2)
    viewer.layers["a_1 before labels"].paint((9, 5, 5), 3)
    viewer.close()
    qtbot.waitUntil(lambda: "strokes" in (tmp_path / "work/study.csv").read_text())

    viewer, study, training, segmenting = session()
    study.resume(tmp_path / "work")
    study.wait()
    assert viewer.layers["a_1 before strokes"].data[9, 80, 80] == 2
    assert [pair.labels.name for pair in training.pairs] == ["a_1 before strokes"]
    segmenting.segment_stack()
    segmenting.wait()
    assert viewer.layers["a_1 before labels"].data[9, 5, 5] == 3
    viewer.close()


def test_a_scan_that_cannot_be_read_does_not_block_the_study(dock, click, infants, tmp_path):
    next(infants.glob("a/2 after/*")).write_bytes(b"")
    study = dock("CT: Study")
    study.start(infants, tmp_path / "work")
    study.wait()
    with pytest.raises(ValueError, match="2 after"):
        click(study, study.next_button)
    click(study, study.next_button)
    assert study.jobs.status.text() == "Scan 3 of 3."


def test_a_slide_study(viewer, dock, click, qtbot, tmp_path, monkeypatch):
    for number in range(12):
        rgb, cells = make_tile(TISSUES[number % 2], 900 + number, 384)
        if number == 11:
            rgb[:130] = rgb[:130] * [0.3, 0.8, 0.5]
        write_slide(tmp_path / f"slides/s{number:02}.ome.tif", rgb, 0.5)
        cells.features["class"] = np.resize(["Tumor", "Tumor", "Stroma"], len(cells))
        write_cells(tmp_path / f"slides/s{number:02}.geojson", cells)
    panel = dock("Slides: Classifier")
    answer(monkeypatch, tmp_path / "slides", tmp_path / "report.html", tmp_path / "qupath", tmp_path / "cohort.csv")
    click(panel, panel.folder_button)
    for row in range(12):
        panel.table.set_label(row, TISSUES[row % 2] if row < 6 else "")
        panel.table.set_patient(row, f"p{row % 8}")
    click(panel, panel.classes_button)
    panel.class_menu.actions()[0].trigger()
    panel.class_menu.close()
    assert panel.cell_classes.value == "Tumor"

    click(panel, panel.train_button)
    assert "95% interval" in panel.estimate.text()
    assert "Label next: s" in panel.estimate.text()
    for button in (panel.report_button, panel.cells_button, panel.list_button):
        click(panel, button)
    assert panel.results.label.tolist() == panel.results.patient_label.tolist() == list(TISSUES) * 6
    assert (tmp_path / "report.html").read_text().count("Map of the evidence") == 12
    assert pd.read_csv(tmp_path / "cohort.csv")[["cells", "patient", "label"]].count().tolist() == [12, 12, 6]

    panel.show_row(11)
    panel.wait()
    assert viewer.layers["s11 left out"].data[:4].all()
    assert "(pen)" in panel.view.summary.text()
    points, features = (
        viewer.layers["s11 evidence"],
        json.loads((tmp_path / "qupath/s11_codes.geojson").read_text())["features"],
    )
    centres = shapely.get_coordinates([shapely.geometry.shape(each["geometry"]).centroid for each in features])
    np.testing.assert_allclose(centres[:, ::-1] - 0.5, points.data, atol=0.05)
    assert {each["properties"]["classification"]["name"] for each in features} == {"Tumor"}

    gallery, example = panel.view.gallery, panel.view.examples[0]
    qtbot.mouseClick(
        gallery.viewport(), Qt.MouseButton.LeftButton, pos=gallery.visualItemRect(gallery.item(0, 0)).center()
    )
    nearest = np.linalg.norm(points.data - points.world_to_data(viewer.scene.camera.center[-2:]), axis=1)
    assert (nearest.min() < 1, points.features["code"][nearest.argmin()]) == (True, example.code)


def test_every_widget_fits_a_small_screen_and_explains_its_controls(viewer, dock):
    viewer.window.resize(1366, 768)
    for name in TABS:
        panel = dock(name)
        assert panel.minimumSizeHint().height() < 600
        assert panel.form.minimumSize().width() < panel.minimumWidth() + 10 < 420, name
        for kind in (QAbstractButton, QAbstractSpinBox, QComboBox, QLineEdit, QTableWidget):
            for control in panel.findChildren(kind):
                parent = control.parent()
                assert control.toolTip() or parent.toolTip() or parent.parent().toolTip(), (name, control)


@pytest.mark.parametrize("mishap", ["rename", "remove", "click again", "close the widget", "close the viewer"])
def test_mishaps_during_jobs_harm_no_layer(qtbot, new_viewer, ct_model, mishap):
    viewer = new_viewer()
    scan, truth = viewer.open_sample("napari-sparsight", "infant_ct")
    slide, _ = viewer.open_sample("napari-sparsight", "glands")
    before = truth.data.copy()
    panels = {name: viewer.window.add_plugin_dock_widget("napari-sparsight", name, tabify=True)[1] for name in TABS}
    panels["CT: Segment"].use_model(ct_model)
    panels["Slides: Cells"].scope.value = "on the whole slide"
    buttons = {
        "CT: Candidate region": "find",
        "CT: Distance transform": "show",
        "CT: Train": "draft",
        "CT: Segment": "stack",
        "Slides: Cells": "detect",
    }
    for _ in range(1 + (mishap == "click again")):
        for name, button in buttons.items():
            getattr(panels[name], f"{button}_button").click()
    if mishap == "rename":
        scan.name, slide.name = "<b>one</b>", "other"
    elif mishap == "remove":
        viewer.layers.clear()
    if mishap.startswith("close"):
        for panel in panels.values() if mishap == "close the widget" else ():
            viewer.window.remove_dock_widget(panel)
            panel.deleteLater()
    else:
        for name in buttons:
            panels[name].wait()
        assert len(viewer.layers) == (0 if mishap == "remove" else 11)
    if mishap != "close the viewer":
        qtbot.wait(300)
    viewer.close()
    qtbot.wait(500)
    np.testing.assert_array_equal(truth.data, before)


SCRIPT = """
import sys, napari
viewer = napari.Viewer()
study, training = (viewer.window.add_plugin_dock_widget("napari-sparsight", f"CT: {n}")[1] for n in ("Study", "Train"))
study.start(*sys.argv[1:])
study.wait()
training.add_empty()
viewer.layers[-1].paint((9, 80, 80), 2)
"""


def test_a_script_that_just_ends_has_its_last_stroke_saved(infants, tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT, infants, tmp_path / "work"], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    assert read_labels(tmp_path / "work/a_1 before_strokes.nii.gz").values[9, 80, 80] == 2
