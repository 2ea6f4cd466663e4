"""The Segment widget."""

import math
from typing import Any

import napari
import numpy as np
import pandas as pd
from napari.layers import Image

from sparsight.ct.labelling import segment
from sparsight.ct.scan import LabelMap, Scan
from sparsight.ct.volumes import class_volumes, is_partial
from sparsight.errors import InputError
from sparsight.io.files import PathLike
from sparsight.io.models import model_hash
from sparsight.io.tables import write_table
from sparsight.plugin.ct_layers import labels_of, shown_slice
from sparsight.plugin.derived import RESULT, derived, show_labels
from sparsight.plugin.widgets.ct_panel import CtPanel
from sparsight.plugin.widgets.forms import TextTable
from sparsight.plugin.widgets.jobs import plain_label
from sparsight.progress import Progress
from sparsight.workflows.ct_segmenting import volume_columns

_MODEL = "sparsight.model"


class SegmentWidget(CtPanel):
    """Segments a slice or the stack, and shows the volumes of the result as it is corrected."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(viewer)
        self.volumes: dict[str, float] = {}
        self.model_label, self.coverage, self.table = plain_label(), plain_label(), TextTable("Class", "Volume (mL)")
        self.table.setFixedHeight(135)
        button = self.button
        self.slice_button = button("This slice", self.segment_slice, "Segment the slice on show.", self._needs_model)
        self.stack_button = button("Whole stack", self.segment_stack, "Your corrections are kept.", self._needs_model)
        self.save_button = button("Save volumes…", self._ask_to_save, "Write the table as CSV.", self._needs_result)
        self.load_button = self.load_model_button()
        self.add_row(self.load_button, label="Model")
        self.form.addRow(self.model_label)
        self.add_row(self.slice_button, self.stack_button)
        self.add_row(self.table)
        self.form.addRow(self.coverage)
        self.add_row(self.save_button)
        self._recount = self.delayed(self.measure, 300)
        self.image.changed.connect(self._edited)
        self.refresh()

    def segment_slice(self) -> None:
        """Segment the slice that the viewer shows."""
        self.require(self.slice_button)
        self._segment(shown_slice(self.image.value, self.viewer.dims.point))

    def segment_stack(self) -> None:
        """Segment every slice."""
        self.require(self.stack_button)
        self._segment(None)

    def _segment(self, only_slice: int | None) -> None:
        model = self.shared.ct_model

        def run(scan: Scan, region: np.ndarray, progress: Progress) -> tuple[LabelMap, str]:
            if only_slice is not None and not region[only_slice].any():
                raise InputError("the candidate region is empty on this slice")
            return segment(model.segmenter, scan, region, only_slice, progress), model_hash(model)

        def show(image: Image, result: tuple[LabelMap, str]) -> None:
            layer = show_labels(self.viewer, image, RESULT, result[0].values, model.classes, only_slice=only_slice)
            layer.metadata[_MODEL] = result[1]
            self.follow_edits(layer, self._edited)
            self.measure()

        self.start_on_region(run, show)

    def measure(self) -> None:
        """Fill `volumes` and the table from the result layer, with any corrections."""
        labels = self._result()
        self.volumes = class_volumes(labels) if labels else {}
        self.table.show_rows((name, "unknown" if math.isnan(ml) else f"{ml:.1f}") for name, ml in self.volumes.items())
        partial = labels is not None and is_partial(labels.values, labels.grid)
        self.coverage.setText("Partial: the labels do not cover the whole head." if partial else "")

    def save_volumes(self, path: PathLike) -> None:
        """Write the volumes as a row of a table."""
        self.require(self.save_button)
        image = self.image.value
        layer = derived(self.viewer, image, RESULT)
        row = {"image": image.name, **volume_columns(labels_of(layer, image)), "model": layer.metadata[_MODEL]}
        write_table(path, pd.DataFrame([row]))

    def refresh(self) -> None:
        self.model_label.setText(str(self.shared.ct_model or "No model yet."))
        if self.volumes and self._needs_result():
            self.measure()
        super().refresh()

    def _result(self) -> LabelMap | None:
        layer = derived(self.viewer, self.image.value, RESULT)
        return None if layer is None else labels_of(layer, self.image.value)

    def _edited(self, _: Any = None) -> None:
        self._recount.start()

    def _ask_to_save(self) -> None:
        self.ask_to_save(self.save_volumes, "Save the volumes", "volumes.csv", "CSV (*.csv)")

    def _needs_model(self) -> str:
        return self.needs_scan() or ("" if self.shared.ct_model else "Train or load a model first.")

    def _needs_result(self) -> str:
        return "" if derived(self.viewer, self.image.value, RESULT) is not None else "Segment the scan to get volumes."
