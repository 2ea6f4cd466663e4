"""Remake the screenshots from the samples: ``python docs/make_screenshots.py [FOLDER]``, on a display or under Xvfb."""

import os
import sys
import tempfile
from pathlib import Path

import napari
import numpy as np
from qtpy.QtTest import QTest

from sparsight.io.slides import write_slide
from sparsight.plugin.demo import open_demo
from sparsight.slides.phantom import MPP, make_tile

IMAGES = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "images"
SLICE = 13


def shoot(viewer, widget, name):
    widget.parent().raise_()
    widget.wait()
    QTest.qWait(500)
    viewer.screenshot(IMAGES / name, canvas_only=False, flash=False)


def head_ct(viewer, widgets, folder):
    truth, result = viewer.layers["infant_ct_truth"].data[SLICE], viewer.layers["infant_ct labels"]
    viewer.dims.set_current_step(0, SLICE)
    shoot(viewer, widgets["CT: Segment"], "ct-segment.png")
    widgets["CT: Sparse code"].inspect(result.data_to_world((SLICE, *np.argwhere(truth == 3)[np.sum(truth == 3) // 2])))
    shoot(viewer, widgets["CT: Sparse code"], "ct-code.png")

    result.visible, widgets["CT: Train"].cohort.line_edit.value = False, ""
    widgets["CT: Train"].add_empty()
    strokes, rows = viewer.layers["infant_ct strokes"], np.indices(truth.shape)[0]
    where = np.nonzero((rows % 45 < 3) & (truth > 0))
    strokes.data_setitem((np.full_like(where[0], SLICE), *where), truth[where])
    shoot(viewer, widgets["CT: Train"], "ct-train.png")

    viewer.layers.clear()
    viewer.theme, study = "light", widgets["CT: Study"]
    for step in (lambda: study.start(Path(folder, "phantoms"), Path(folder, "work")), study.segment_all, study.accept):
        step()
        study.wait()
    shoot(viewer, study, "ct-study.png")
    viewer.layers.clear()
    viewer.theme = "dark"


def slides(viewer, classifier, folder):
    rgb = make_tile("glandular", 77, 640)[0]
    rgb[:130] = rgb[:130] * [0.3, 0.8, 0.5]
    write_slide(Path(folder, "more/marked.ome.tif"), rgb, MPP)
    for step in (lambda: classifier.add_folder(Path(folder, "more")), classifier.train, classifier.classify):
        step()
        classifier.wait()
    classifier.view.colour_by.value = "weight in the decision"
    classifier.table.setCurrentCell(classifier.table.rowCount() - 1, 0)
    QTest.qWait(300)
    shoot(viewer, classifier, "slide-classifier.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SPARSIGHT_CACHE"] = scratch
        window = napari.Viewer()
        window.window.resize(1366, 768)
        panels = open_demo(window, scratch)
        for panel in panels.values():
            panel.wait()
        head_ct(window, panels, scratch)
        slides(window, panels["Slides: Classifier"], scratch)
        window.close()
