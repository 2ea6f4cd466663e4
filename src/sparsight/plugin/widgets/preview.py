"""The prediction on the current slice that follows the strokes."""

from typing import Any

import numpy as np
from magicgui.widgets import CheckBox
from napari.layers import Image

from sparsight.ct.labelling import segment
from sparsight.ct.model import CtModel
from sparsight.ct.sampling import Case
from sparsight.ct.scan import LabelMap, Scan
from sparsight.plugin.ct_layers import shown_slice
from sparsight.plugin.ct_results import show_preview
from sparsight.plugin.derived import PREVIEW, derived
from sparsight.plugin.widgets.ct_panel import CtPanel
from sparsight.progress import Progress
from sparsight.workflows.ct_training import train

QUICK = {"samples": 6000, "patches": 500, "atoms": 12, "rounds": 2, "paint": False, "second_look": False}


class Preview:
    """Trains a small model on the panel's scan alone, beside the panel's own jobs."""

    def __init__(self, panel: CtPanel) -> None:
        self.enabled = CheckBox(
            text="Preview while I paint", value=True, tooltip="Predict the slice on show from the labels of this scan."
        )
        self._panel, self._jobs = panel, panel.background_jobs()
        self._timer = panel.delayed(self.update, 250, self._jobs)
        self._trained: tuple[tuple[int, int], CtModel] | None = None
        self.enabled.changed.connect(self._switched)
        panel.listen(panel.viewer.dims.events.current_step, self.redrawn)

    def painted(self, _: Any = None) -> None:
        if self.enabled.value:
            self._timer.start()

    def redrawn(self, _: Any = None) -> None:
        """Another slice, or an undo, matters only while a preview is on show."""
        layer = derived(self._panel.viewer, self._panel.image.value, PREVIEW)
        if layer is not None and layer.visible:
            self.painted()

    def update(self) -> None:
        """Predict the slice on show, after training again if the labels have changed."""
        panel, image, trained = self._panel, self._panel.image.value, self._trained
        taught = panel.shared.teaching.lesson(image)
        if not taught.parts:
            return
        z = shown_slice(image, panel.viewer.dims.point)

        def predict(scan: Scan, region: np.ndarray, _: Progress) -> tuple[Any, LabelMap] | None:
            lesson = taught.merged()
            if lesson is None or np.count_nonzero(lesson.counts[:, 1:].any(axis=0)) < 2 or not region[z].any():
                return None
            state, known = (scan.checksum, lesson.checksum), trained
            if known is None or known[0] != state:
                known = state, train([lambda: Case(scan, lesson, region)], classes=lesson.classes, settings=QUICK)
            return known, segment(known[1].segmenter, scan, region, z)

        def show(image: Image, result: tuple[Any, LabelMap] | None) -> None:
            if result and self.enabled.value:
                self._trained = result[0]
                show_preview(panel.viewer, image, result[1])

        panel.start_on_region(predict, show, self._jobs)

    def _switched(self) -> None:
        if (layer := derived(self._panel.viewer, self._panel.image.value, PREVIEW)) is not None:
            layer.visible = self.enabled.value
        self.painted()
