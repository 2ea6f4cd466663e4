"""``sparsight demo`` in a window."""

import tempfile
from pathlib import Path
from typing import Any

import napari

from sparsight.ct.model import CtModel
from sparsight.errors import InputError
from sparsight.io.files import PathLike
from sparsight.progress import Progress, stage
from sparsight.slides.model import SlideModel
from sparsight.workflows.demo import demo_ct_model
from sparsight.workflows.samples import DEMO_TILES, write_tiles
from sparsight.workflows.slide_cases import SlideCase
from sparsight.workflows.slide_training import cohort_cases, train

PLUGIN = "napari-sparsight"
TABS = {
    "CT: Study": "Study",
    "CT: Candidate region": "Region",
    "CT: Distance transform": "Distance",
    "CT: Train": "Train",
    "CT: Segment": "Segment",
    "CT: Sparse code": "Code",
    "Slides: Cells": "Cells",
    "Slides: Classifier": "Slides",
}


def open_demo(viewer: napari.Viewer, folder: PathLike) -> dict[str, Any]:
    """Dock the widgets, segment the sample scan, and classify drawn tiles, which are written to `folder`."""
    from qtpy.QtWidgets import QTabBar

    docks: dict[str, Any] = {}
    for name, tab in TABS.items():
        docks[name] = viewer.window.add_plugin_dock_widget(PLUGIN, name, tabify=bool(docks))
        docks[name][0].setWindowTitle(tab)
    docks["CT: Segment"][0].raise_()
    for tabs in docks["CT: Segment"][0].parent().findChildren(QTabBar):
        tabs.setStyleSheet("QTabBar { font-size: 10px } QTabBar::tab { padding: 3px 2px }")
    viewer.open_sample(PLUGIN, "infant_ct")
    segmenting, classifying = docks["CT: Segment"][1], docks["Slides: Classifier"][1]

    def segment(model: CtModel) -> None:
        docks["CT: Train"][1].cohort.value = Path(folder, "phantoms", "cohort.csv")
        segmenting.use_model(model)
        segmenting.segment_stack()

    def prepare_tiles(progress: Progress) -> tuple[list[SlideCase], SlideModel]:
        cases = cohort_cases(write_tiles(Path(folder, "tiles"), DEMO_TILES, progress=stage(progress, 0, 0.4)))
        return cases, train(cases, progress=stage(progress, 0.4, 1))

    def classify(prepared: tuple[list[SlideCase], SlideModel]) -> None:
        classifying.table.add(prepared[0])
        classifying.use_model(prepared[1])
        classifying.classify()

    segmenting.jobs.start(lambda progress: demo_ct_model(folder, progress), segment)
    classifying.jobs.start(prepare_tiles, classify)
    return {name: widget for name, (_, widget) in docks.items()}


def show_demo() -> None:
    """Run napari with the demo in it."""
    try:
        import qtpy  # noqa: F401
    except ImportError as error:
        raise InputError(f"napari needs Qt ({error}): install the 'all' extra, or use --headless") from error
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        open_demo(napari.Viewer(title="Sparsight demo"), folder)
        napari.run()
