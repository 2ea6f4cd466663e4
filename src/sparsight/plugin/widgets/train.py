"""The Train widget."""

from contextlib import suppress

import napari
import numpy as np
from magicgui.widgets import ComboBox, FileEdit, LineEdit
from napari.layers import Image, Labels

from sparsight.ct.classes import DEFAULT_CLASSES, merged_classes, numbered_classes
from sparsight.ct.draft import draft_labels
from sparsight.ct.scan import LabelMap
from sparsight.ct.segmenters import SEGMENTERS, default_method
from sparsight.errors import InputError
from sparsight.io.files import PathLike
from sparsight.io.models import save_model
from sparsight.plugin.ct_layers import layer_grid
from sparsight.plugin.ct_results import show_labels, show_strokes
from sparsight.plugin.derived import DRAFT, RESULT, STROKES, derived, is_derived
from sparsight.plugin.teaching import Pair
from sparsight.plugin.widgets.ct_panel import CtPanel, is_labels
from sparsight.plugin.widgets.forms import SettingsForm, TextTable, folded
from sparsight.plugin.widgets.panel import MODEL_FILES, TABLE_FILES, unwrapped
from sparsight.plugin.widgets.preview import Preview
from sparsight.workflows.ct_training import settings_for


class TrainWidget(CtPanel):
    """Trains on pairs of a scan and its labels, on a cohort table, or on both."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(viewer)
        self.classes = LineEdit(value=", ".join(DEFAULT_CLASSES.values()), tooltip="Names of the labels 1, 2, 3…")
        self.labels = self.layer_choice(is_labels, "Labels of the scan above: whole slices, or a few strokes.")
        self.table = TextTable("Scan", "Labels", tip="What training learns from.")
        self.table.setFixedHeight(110)
        self.cohort = FileEdit(filter=TABLE_FILES, nullable=True, tooltip="A table with the columns image and labels.")
        self.method = ComboBox(
            choices=list(SEGMENTERS), value=default_method(), tooltip="flis-net is the most accurate."
        )
        self.preset = ComboBox(choices=["default", "paper"], tooltip="'paper' is the method as published.")
        self.settings = SettingsForm(settings_for(default_method()))

        self.preview = Preview(self)
        button = self.button
        self.train_button = button("Train", self.train, "Learn from the pairs and the cohort.", self._needs_examples)
        self.draft_button = button(
            "Draft labels", self.draft, "Label by intensity, for you to correct.", self.needs_scan
        )
        self.empty_button = button("Paint strokes", self.add_empty, "A few of each class are enough.", self.needs_scan)
        self.add_button = button("Add pair", self.add_pair, "Train on this scan with these labels.", self._needs_pair)
        self.remove_button = button(
            "Remove", self.remove_pair, "Drop the chosen pair, or the last.", self._needs_a_pair
        )
        self.save_button = button("Save model…", self._ask_to_save, "Write a .sparsight file.", self._needs_model)
        self.load_button = self.load_model_button()

        self.add_row(self.classes, label="Classes")
        self.add_row(self.empty_button, self.draft_button)
        self.add_row(self.preview.enabled)
        self.add_row(self.table)
        self.add_row(self.train_button, self.save_button, self.load_button)
        self.add_row(self.labels, label="Labels")
        self.add_row(self.add_button, self.remove_button)
        self.add_row(self.cohort, label="Cohort")
        self.add_row(folded("Method and settings", self.method, self.preset, self.settings))
        self.method.changed.connect(self._show_settings)
        self.preset.changed.connect(self._choose_preset)
        for control in (self.cohort, self.classes, self.settings):
            control.changed.connect(self._share)
        self._share()

    @property
    def pairs(self) -> list[Pair]:
        return self.shared.teaching.pairs

    def draft(self) -> None:
        """Start labels for the scan from its intensities, and add them as a pair."""
        self.require(self.draft_button)
        classes = merged_classes([DEFAULT_CLASSES, self._named()])

        def show(image: Image, labels: LabelMap) -> str:
            self.add_pair(image, show_labels(self.viewer, image, DRAFT, labels.values, classes))
            return "Correct the draft with the brush, and paint any dark collection: " + _legend(classes)

        self.start_on_region(draft_labels, show)

    def add_empty(self) -> None:
        """Take up the brush in the scan's layer for strokes, which is added as a pair."""
        self.require(self.empty_button)
        image, classes = self.image.value, self._named()
        layer = derived(self.viewer, image, STROKES)
        if layer is None:
            layer = show_strokes(self.viewer, image, np.zeros(layer_grid(image).shape, np.uint8), classes)
        self.viewer.layers.selection.active, layer.mode = layer, "paint"
        self.add_pair(image, layer)
        self.jobs.status.setText("Paint a few strokes of each class: " + _legend(classes))

    def add_pair(self, image: Image | None = None, labels: Labels | None = None) -> None:
        """Train on a scan with a labels layer: by default, the two that are chosen in the lists."""
        if image is None or labels is None:
            self.require(self.add_button)
            image, labels = self.image.value, self.labels.value
        self.shared.teaching.add(Pair(unwrapped(image), unwrapped(labels)))
        self.shared.changed()

    def remove_pair(self) -> None:
        """Drop the pair that is chosen in the table, or else the last."""
        self.require(self.remove_button)
        del self.pairs[min(self.table.currentRow(), len(self.pairs) - 1)]
        self.shared.changed()

    def train(self) -> None:
        """Train on the labels as they are now, and hand the model to the Segment widget."""
        self.require(self.train_button)
        self._named()  # refuses names that are half typed
        self.jobs.start(self.shared.teaching.job(self.viewer), self.use_model)

    def save_model(self, path: PathLike) -> None:
        """Write the model to a file."""
        self.require(self.save_button)
        model = self.shared.ct_model
        self.jobs.start(lambda _: save_model(path, model), lambda _: f"Saved {path}")

    def refresh(self) -> None:
        super().refresh()
        rows = [
            (pair.image.name, "its corrected slices" if pair.corrections_only else pair.labels.name)
            for pair in self.pairs
        ]
        self.table.show_rows([*rows, *((each.name, "saved in the study") for each in self.shared.teaching.stored)])
        for pair in self.pairs:
            if not is_derived(pair.labels, DRAFT, RESULT):
                self.listen(pair.labels.events.paint, self.preview.painted)
                self.listen(pair.labels.events.set_data, self.preview.redrawn)

    def _share(self) -> None:
        """Let the other widgets train as this one would."""
        teaching = self.shared.teaching
        teaching.cohort = str(self.cohort.line_edit.value).strip()
        teaching.options = {
            "method": self.method.value,
            "preset": self.preset.value,
            "settings": self.settings.values(),
        }
        with suppress(InputError):
            teaching.unnamed = self._named()
        self.shared.changed()

    def _named(self) -> dict[int, str]:
        return numbered_classes(self.classes.value.split(",")) if self.classes.value.strip() else DEFAULT_CLASSES

    def _ask_to_save(self) -> None:
        self.ask_to_save(self.save_model, "Save the model", "model.sparsight", MODEL_FILES)

    def _choose_preset(self) -> None:
        if self.method.value in (default_method("default"), default_method("paper")):
            self.method.value = default_method(self.preset.value)
        self._show_settings()

    def _show_settings(self) -> None:
        self.settings.show_settings(settings_for(self.method.value, self.preset.value))
        self._share()

    def _needs_examples(self) -> str:
        teaching = self.shared.teaching
        return (
            ""
            if self.pairs or teaching.cohort or teaching.stored
            else "Paint strokes, draft labels, or choose a cohort."
        )

    def _needs_pair(self) -> str:
        return self.needs_scan() or ("" if self.labels.value is not None else "No labels layer is open.")

    def _needs_a_pair(self) -> str:
        return "" if self.pairs else "There is no pair to remove."

    def _needs_model(self) -> str:
        return "" if self.shared.ct_model else "Train or load a model before saving one."


def _legend(classes: dict[int, str]) -> str:
    return ", ".join(f"{value} {name}" for value, name in classes.items()) + "."
