"""``sparsight demo`` in a window."""

import tempfile
from typing import Any

import napari

from sparsight.errors import InputError
from sparsight.progress import Progress
from sparsight.workflows.demo import demo_ct_model

PLUGIN = "napari-sparsight"


def open_demo(viewer: napari.Viewer) -> dict[str, Any]:
    """Dock the widgets, open the sample, and start training a model that then segments it."""
    widgets: dict[str, Any] = {}
    for name in ("CT: Candidate region", "CT: Distance transform", "CT: Train", "CT: Segment"):
        dock, widgets[name] = viewer.window.add_plugin_dock_widget(PLUGIN, name, tabify=bool(widgets))
    dock.show()
    dock.raise_()
    viewer.open_sample(PLUGIN, "infant_ct")
    segmenting = widgets["CT: Segment"]

    def train(progress: Progress) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            return demo_ct_model(folder, progress)

    def segment(model: Any) -> None:
        segmenting.shared.ct_model = model
        segmenting.segment_stack()

    segmenting.jobs.start(train, segment)
    return widgets


def show_demo() -> None:
    """Run napari with the demo in it."""
    try:
        import qtpy  # noqa: F401
    except ImportError as error:
        raise InputError(f"napari needs Qt ({error}): install the 'all' extra, or use --headless") from error
    open_demo(napari.Viewer(title="Sparsight demo"))
    napari.run()
