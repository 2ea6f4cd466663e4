import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog

from sparsight.io.cells import read_cells, write_cells
from sparsight.io.slides import write_slide
from sparsight.plugin.readers import open_slide
from sparsight.slides.cells import Cells
from sparsight.slides.phantom import TISSUES, make_tile
from sparsight.workflows.samples import SLIDE_SAMPLE, SLIDE_SAMPLE_CELLS, sample_path


def test_cells_in_the_view_in_a_region_and_everywhere(viewer, dock, click, qtbot, tmp_path):
    cells = dock("Slides: Cells")
    assert cells.detect_button.toolTip() == "Open a slide first."
    cells.open(sample_path(SLIDE_SAMPLE))
    cells.wait()
    assert cells.mpp.value == 0.5

    cells.scope.value = "on the whole slide"
    click(cells, cells.detect_button)
    everywhere = viewer.layers["glands cells"]
    assert len(everywhere.data) == pytest.approx(len(read_cells(sample_path(SLIDE_SAMPLE_CELLS))), rel=0.1)
    all_outlines = len(viewer.layers["glands outlines"].data)
    viewer.scene.camera.zoom *= 4
    qtbot.waitUntil(lambda: 0 < len(viewer.layers["glands outlines"].data) < all_outlines / 3)

    cells.scope.value = "in the view"
    click(cells, cells.detect_button)
    assert 0 < len(viewer.layers[-1].data) < len(everywhere.data) / 3

    cells.scope.value = "in a region"
    assert not cells.detect_button.isEnabled()
    viewer.add_shapes([[[0, 0], [100, 50]]], shape_type="rectangle", units=("um", "um"))
    click(cells, cells.detect_button)
    inside = viewer.layers[-1]
    np.testing.assert_array_equal(inside.data, everywhere.data[(everywhere.data + 0.5 <= [200.5, 100.5]).all(axis=1)])

    inside.selected_data = {0}
    inside.remove_selected()
    inside.add([300, 300])
    cells.save(tmp_path / "cells.geojson")
    cells.wait()
    np.testing.assert_allclose(read_cells(tmp_path / "cells.geojson").xy[:, ::-1] - 0.5, inside.data, atol=3)


def test_attached_cells_stay_on_the_slide_when_its_pixel_size_is_given(viewer, dock, click, monkeypatch):
    image = viewer.add_image(make_tile("glandular", 999, 768)[0])
    cells = dock("Slides: Cells")
    assert cells.mpp.native.text() == "unknown"
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(sample_path(SLIDE_SAMPLE_CELLS)), ""))
    click(cells, cells.attach_button)
    points = viewer.layers["glands_cells"]
    cells.mpp.value = 0.25
    assert tuple(points.scale) == tuple(image.scale) == (0.25, 0.25)
    rows, columns = points.data.round().astype(int).clip(0, 767).T
    assert image.data[rows, columns, 0].mean() < 0.7 * image.data[..., 0].mean()


def test_files_open_and_save_through_napari(viewer, tmp_path):
    (image,) = viewer.open(sample_path(SLIDE_SAMPLE), plugin="napari-sparsight")
    (points,) = viewer.open(sample_path(SLIDE_SAMPLE_CELLS), plugin="napari-sparsight")
    assert image.multiscale
    assert (tuple(points.scale), str(points.units[0])) == ((0.5, 0.5), "micrometer")
    points.save(str(tmp_path / "cells.csv"), plugin="napari-sparsight")
    np.testing.assert_allclose(
        read_cells(tmp_path / "cells.csv").xy, read_cells(sample_path(SLIDE_SAMPLE_CELLS)).xy, atol=0.01
    )


@pytest.mark.parametrize("way", ["widget", "File > Open"])
def test_a_crowd_of_cells_is_drawn_by_what_is_in_view_and_saved_whole(viewer, dock, tmp_path, way):
    xy = np.random.default_rng(0).uniform(0, 768, (120_000, 2))
    write_cells(tmp_path / "many.geojson", Cells(xy))
    cells, image = dock("Slides: Cells"), open_slide(viewer, sample_path(SLIDE_SAMPLE))
    for _ in range(2):  # the second time replaces the first stand-in
        if way == "widget":
            cells.attach(tmp_path / "many.geojson")
            cells.wait()
        else:
            viewer.open(tmp_path / "many.geojson", plugin="napari-sparsight")
    (drawn,), crowd = [layer for layer in viewer.layers[1:] if layer.visible], viewer.layers[-1]
    assert (len(crowd.data), len(drawn.data)) == (120_000, pytest.approx(20_000, rel=0.02))
    red, green, blue = viewer.screenshot(flash=False)[..., :3].reshape(-1, 3).T.astype(int)
    assert np.mean((green > blue + 100) & (red > green)) > 0.1  # yellow, and not the grey of napari's borders

    viewer.scene.camera.zoom *= 12
    for centre in ((100, 100), (105, 100), (600, 300)):
        viewer.scene.camera.center = image.data_to_world(centre)
        near = crowd.data[np.abs(crowd.data - centre).max(axis=1) < 20]
        assert {*map(tuple, near)} <= {*map(tuple, drawn.data)}
        assert len(drawn.data) < 5000
    crowd.face_color = "red"
    assert (drawn.face_color == (1, 0, 0, 1)).all()

    crowd.visible = True
    assert len(drawn.data) == 0
    crowd.selected_data = {0}
    crowd.remove_selected()
    cells.save(tmp_path / "saved.csv")
    cells.wait()
    np.testing.assert_allclose(read_cells(tmp_path / "saved.csv").xy, xy[1:], atol=0.01)


def test_a_large_slide_without_a_pyramid_is_shown_through_coarser_levels(viewer, tmp_path):
    write_slide(tmp_path / "a.ome.tif", np.tile(make_tile("solid", size=300)[0], (1, 30, 1)), 0.5)
    image = open_slide(viewer, tmp_path / "a.ome.tif")
    assert [level.shape[1] for level in image.data] == [9000, 2250, 562]
    assert np.asarray(image.data[2]).mean() == pytest.approx(np.asarray(image.data[1]).mean(), abs=1)


def test_the_whole_job_by_clicking(viewer, dock, click, qtbot, tiles, tmp_path, monkeypatch):
    panel = dock("Slides: Classifier")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tiles.parent))
    click(panel, panel.folder_button)
    assert panel.train_button.toolTip() == "Type labels of at least two classes to train."
    for row in range(8):
        panel.table.editItem(panel.table.item(row, 1))
        editor = panel.table.indexWidget(panel.table.model().index(row, 1))
        qtbot.keyClicks(editor, TISSUES[row % 2])
        qtbot.keyClick(editor, Qt.Key.Key_Return)
        qtbot.waitUntil(lambda row=row: panel.table.item(row, 1).text() != "")
    click(panel, panel.train_button)
    click(panel, panel.classify_button)
    assert panel.results.label.tolist() == list(TISSUES) * 10
    for button, name in ((panel.export_button, "r.csv"), (panel.save_button, "m.sparsight")):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, name=name: (str(tmp_path / name), ""))
        click(panel, button)
    assert pd.read_csv(tmp_path / "r.csv").label.tolist() == list(TISSUES) * 10
    panel.load_model(tmp_path / "m.sparsight")
    panel.wait()

    for row in (12, 13):
        panel.table.setCurrentCell(row, 0)
        qtbot.waitUntil(lambda row=row: f"tile0{row} evidence" in viewer.layers)
    assert [layer.name for layer in viewer.layers] == ["tile013", "tile013 evidence"]
    points = viewer.layers[-1]
    assert panel.view.histogram.counts.tolist() == np.bincount(points.features["code"], minlength=16).tolist()
    assert len(np.unique(points.face_color, axis=0)) == points.features["code"].nunique()
    panel.view.colour_by.value = "weight in the decision"
    redder = points.face_color[:, 0] > points.face_color[:, 2]
    np.testing.assert_array_equal(redder, points.features["weight"] > 0)
    assert "solid" in panel.view.summary.text()
    assert not panel.view.histogram.grab().isNull()


def test_open_layers_can_be_the_cohort(viewer, dock, click):
    panel = dock("Slides: Classifier")
    viewer.open_sample("napari-sparsight", "tile_cohort")
    click(panel, panel.layers_button)
    for row in range(6):
        panel.table.set_label(row, TISSUES[row % 2])
    click(panel, panel.train_button)
    click(panel, panel.classify_button)
    assert panel.results.label.tolist() == list(TISSUES) * 6
    panel.show_row(7)
    panel.wait()
    np.testing.assert_array_equal(viewer.layers[-1].translate, viewer.layers[7].translate)
