"""The Segment widget."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
import numpy as np
import pandas as pd
from napari.layers import Image, Labels
from qtpy.QtWidgets import QHeaderView

from sparsight.ct.checks import reasons_to_check
from sparsight.ct.labelling import segment_with_doubt
from sparsight.ct.model import CtModel
from sparsight.ct.scan import Scan
from sparsight.ct.volumes import class_volumes
from sparsight.errors import InputError
from sparsight.io.files import PathLike
from sparsight.io.models import model_hash
from sparsight.io.tables import write_table
from sparsight.plugin.ct_layers import PROVENANCE, go_to_slice, shown_slice
from sparsight.plugin.ct_results import show_labels
from sparsight.plugin.derived import DOUBT, PREVIEW, RESULT, derived
from sparsight.plugin.doubt import doubtful_slices, show_doubt
from sparsight.plugin.snapshots import Frozen, Snapshot
from sparsight.plugin.teaching import Pair
from sparsight.plugin.widgets.ct_panel import CtPanel
from sparsight.plugin.widgets.forms import TextTable
from sparsight.plugin.widgets.jobs import plain_label
from sparsight.progress import Progress, silent
from sparsight.workflows.ct_segmenting import volume_columns


class SegmentWidget(CtPanel):
    """Segments a slice or the stack, and measures the result as it is corrected.

    `volumes` holds each class's mL by its name, and `measures` the row that ``volumes.csv`` would get.
    """

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(viewer)
        self.volumes: dict[str, float] = {}
        self.measures: dict[str, Any] = {}
        self._measured: tuple[Labels, Frozen] | None = None
        self.model_label, self.coverage = plain_label(), plain_label()
        self.table = TextTable("Measure", "Value", tip="Of the labels as they are now, with your corrections.")
        self.table.setFixedHeight(250)
        self.table.horizontalHeader().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        button = self.button
        self.slice_button = button("This slice", self.segment_slice, "Segment the slice on show.", self.needs_model)
        self.stack_button = button("Whole stack", self.segment_stack, "Your corrections are kept.", self.needs_model)
        self.save_button = button("Save volumes…", self._ask_to_save, "Write the table as CSV.", self._needs_result)
        self.doubt_button = button(
            "Most doubtful slice",
            self.go_to_doubt,
            "Show the doubt. Press again for the next slice.",
            self._needs_doubt,
        )
        self.learn_button = button(
            "Learn from corrections",
            self.learn,
            "Train again with the slices that you corrected, and segment again.",
            self._needs_teaching,
        )
        self.load_button = self.load_model_button()
        self.form.addRow(self.model_label)
        self.add_row(self.slice_button, self.stack_button)
        self.add_row(self.doubt_button, self.learn_button)
        self.add_row(self.table)
        self.form.addRow(self.coverage)
        self.add_row(self.load_button, self.save_button)
        self._measuring = self.background_jobs()
        self._recount = self.delayed(self.measure, 300, self._measuring)
        self.image.changed.connect(self.refresh)
        self.refresh()

    def segment_slice(self) -> None:
        """Segment the slice that the viewer shows."""
        self.require(self.slice_button)
        self._segment(shown_slice(self.image.value, self.viewer.dims.point))

    def segment_stack(self) -> None:
        """Segment every slice."""
        self.require(self.stack_button)
        self._segment(None)

    def go_to_doubt(self) -> None:
        """Show the doubt on the slice that has most, or on the next in that order if one is on show."""
        self.require(self.doubt_button)
        image = self.image.value
        layer, here = derived(self.viewer, image, DOUBT), shown_slice(image, self.viewer.dims.point)
        order = doubtful_slices(layer)
        place = (order.index(here) + 1) % len(order) if layer.visible and here in order else 0
        layer.visible = True
        go_to_slice(self.viewer, image, order[place])
        self.jobs.status.setText(f"Number {place + 1} of {len(order)} slices by doubt.")

    def learn(self) -> None:
        """Add the corrected slices to what the Train widget lists, train, and segment again."""
        self.require(self.learn_button)
        image, layer = self.image.value, self._layer()
        if not Snapshot.of(layer, image).marks():
            raise InputError(f"{layer.name}: has no corrections yet: paint in it first")
        self.shared.teaching.add(Pair(image, layer, corrections_only=True))

        def segment_again(model: CtModel) -> None:
            self.use_model(model)
            if self.image.value is image:
                self.segment_stack()

        self.jobs.start(self.shared.teaching.job(self.viewer), segment_again)

    def _segment(self, only_slice: int | None) -> None:
        model = self.shared.ct_model

        def run(scan: Scan, region: np.ndarray, progress: Progress) -> tuple[Any, ...]:
            if only_slice is not None and not region[only_slice].any():
                raise InputError("the candidate region is empty on this slice")
            labels, doubt = segment_with_doubt(model.segmenter, scan, region, only_slice, progress)
            reasons = reasons_to_check(doubt, model.experience) if only_slice is None else []
            return labels, doubt.per_cent(), doubt.areas_mm2, model_hash(model), reasons

        def show(image: Image, result: tuple[Any, ...]) -> str:
            labels, doubt, areas, name_of_model, reasons = result
            if (preview := derived(self.viewer, image, PREVIEW)) is not None:
                preview.visible = False
            layer = show_labels(self.viewer, image, RESULT, labels.values, model.classes, only_slice=only_slice)
            layer.metadata[PROVENANCE] = {"recipe": [name_of_model], "check": reasons}
            show_doubt(self.viewer, image, doubt, areas, only_slice)
            self.shared.changed()
            return f"Check: {'; '.join(reasons)}." if reasons else ""

        self.start_on_region(run, show)

    def measure(self) -> None:
        """Fill `volumes`, `measures` and the table from the result layer, with any corrections."""
        layer = self._layer()
        if layer is None:
            self._show_measures(None, {}, {})
            return
        taken = Snapshot.of(layer, self.image.value)
        state = layer, taken.values

        def run(_: Progress) -> tuple[dict[str, float], dict[str, Any]]:
            labels = taken.labels()
            return class_volumes(labels), volume_columns(labels)

        if state != self._measured:
            self._measuring.start(run, lambda found: self._show_measures(state, *found))

    def save_volumes(self, path: PathLike) -> None:
        """Write the volumes as a row of a table."""
        self._saving(path)(silent)

    def _saving(self, path: PathLike) -> Callable[[Progress], None]:
        self.require(self.save_button)
        name, taken = self.image.value.name, Snapshot.of(self._layer(), self.image.value)
        model = taken.provenance.get("recipe", [""])[0]
        return lambda _: write_table(
            path, pd.DataFrame([{"image": name, **volume_columns(taken.labels()), "model": model}])
        )

    def refresh(self) -> None:
        super().refresh()
        self.model_label.setText(f"Model: {self.shared.ct_model or 'none yet'}")
        if (layer := self._layer()) is not None:
            self.follow_edits(layer, self._edited)
        self._edited()

    def _show_measures(self, state: Any, volumes: dict[str, float], measures: dict[str, Any]) -> None:
        self._measured, self.volumes, self.measures = state, volumes, measures
        numbers = {name: value for name, value in measures.items() if name != "partial"}
        self.table.show_rows(
            (_heading(name), "unknown" if math.isnan(value) else f"{value:.1f}") for name, value in numbers.items()
        )
        self.coverage.setText("Partial: the labels do not cover the whole head." if measures.get("partial") else "")

    def _layer(self) -> Any:
        return derived(self.viewer, self.image.value, RESULT)

    def _edited(self, _: Any = None) -> None:
        self._recount.start()

    def _ask_to_save(self) -> None:
        def save(path: str) -> None:
            self.jobs.start(self._saving(path), lambda _: f"Saved {Path(path).name}")

        self.ask_to_save(save, "Save the volumes", "volumes.csv", "CSV (*.csv)")

    def _needs_result(self) -> str:
        return "" if self._layer() is not None else "Segment the scan to get volumes."

    def _needs_doubt(self) -> str:
        return "" if derived(self.viewer, self.image.value, DOUBT) is not None else "Segment the scan to see its doubt."

    def _needs_teaching(self) -> str:
        teaching = self.shared.teaching
        has_others = teaching.pairs or teaching.cohort or teaching.stored
        return self._needs_result() or (
            "" if has_others else "To learn from corrections, list the model's training scans in Train."
        )


def _heading(column: str) -> str:
    """``subdural_left_ml`` as "subdural left (mL)"."""
    words, _, unit = column.rpartition("_")
    return (f"{words} ({unit.replace('l', 'L')})" if unit in ("ml", "mm") else column).replace("_", " ")
