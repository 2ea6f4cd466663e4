"""Remake the screenshots from the samples: ``python docs/make_screenshots.py``, on a display or under Xvfb."""

import tempfile
from pathlib import Path

import napari
from qtpy.QtTest import QTest

from sparsight.plugin.demo import open_demo

IMAGES = Path(__file__).parent / "images"


def shoot(viewer, widget, name):
    widget.parent().raise_()
    QTest.qWait(600)
    viewer.screenshot(IMAGES / name, canvas_only=False, flash=False)


def main(folder):
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    widgets = open_demo(viewer, folder)
    for widget in widgets.values():
        widget.wait()
    viewer.dims.set_current_step(0, 13)
    shoot(viewer, widgets["CT: Segment"], "ct-segment.png")
    viewer.layers["infant_ct labels"].visible = False
    widgets["CT: Train"].draft()
    widgets["CT: Train"].wait()
    shoot(viewer, widgets["CT: Train"], "ct-train.png")

    classifier = widgets["Slides: Classifier"]
    classifier.table.setCurrentCell(12, 0)
    for layer in viewer.layers:
        layer.visible = False
    QTest.qWait(300)
    classifier.wait()
    classifier.colour_by.value = "weight in the decision"
    shoot(viewer, classifier, "slide-classifier.png")
    viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
