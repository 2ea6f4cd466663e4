"""The Train widget."""

from functools import partial

import napari
import numpy as np
from magicgui.widgets import ComboBox, FileEdit, LineEdit
from napari.layers import Image, Labels

from sparsight.ct.classes import DEFAULT_CLASSES, merged_classes, numbered_classes, renumbered
from sparsight.ct.draft import draft_labels
from sparsight.ct.model import CtModel
from sparsight.ct.region import candidate_region
from sparsight.ct.sampling import Case
from sparsight.ct.scan import LabelMap, Scan
from sparsight.ct.segmenters import SEGMENTERS, default_method
from sparsight.errors import InputError, naming
from sparsight.io.files import PathLike
from sparsight.io.models import save_model
from sparsight.plugin.ct_layers import labels_of, labels_style, layer_grid, placement_of, scan_of
from sparsight.plugin.derived import DRAFT, region_of, show_labels
from sparsight.plugin.widgets.ct_panel import CtPanel, is_labels
from sparsight.plugin.widgets.forms import SettingsForm, TextTable, folded
from sparsight.plugin.widgets.panel import MODEL_FILES, TABLE_FILES, unwrapped
from sparsight.progress import Progress
from sparsight.workflows.ct_training import cohort_cases, labelled_inputs, settings_for, train


class TrainWidget(CtPanel):
    """Trains on pairs of a scan and its labels, on a cohort table, or on both."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(viewer)
        self.pairs: list[tuple[Image, Labels]] = []
        self.classes = LineEdit(value=", ".join(DEFAULT_CLASSES.values()), tooltip="Names of the labels 1, 2, 3…")
        self.labels = self.layer_choice(is_labels, "Labels of the scan above: whole slices, or a few strokes.")
        self.table = TextTable("Scan", "Labels")
        self.table.setFixedHeight(110)
        self.cohort = FileEdit(filter=TABLE_FILES, nullable=True, tooltip="A table with the columns image and labels.")
        self.method = ComboBox(
            choices=list(SEGMENTERS), value=default_method(), tooltip="flis-net is the most accurate."
        )
        self.preset = ComboBox(choices=["default", "paper"], tooltip="'paper' is the method as published.")
        self.settings = SettingsForm(settings_for(default_method()))

        button = self.button
        self.train_button = button("Train", self.train, "Learn from the pairs and the cohort.", self._needs_examples)
        self.draft_button = button(
            "Draft labels", self.draft, "Label by intensity, for you to correct.", self.needs_scan
        )
        self.empty_button = button("Empty labels", self.add_empty, "A layer for a few strokes.", self.needs_scan)
        self.add_button = button("Add pair", self.add_pair, "Train on this scan with these labels.", self._needs_pair)
        self.remove_button = button(
            "Remove", self.remove_pair, "Drop the chosen pair, or the last.", self._needs_a_pair
        )
        self.save_button = button("Save model…", self._ask_to_save, "Write a .sparsight file.", self._needs_model)
        self.load_button = self.load_model_button()

        self.add_row(self.classes, label="Classes")
        self.add_row(self.draft_button, self.empty_button)
        self.add_row(self.labels, label="Labels")
        self.add_row(self.add_button, self.remove_button)
        self.add_row(self.table)
        self.add_row(self.cohort, label="Cohort")
        self.add_row(self.method, self.preset, label="Method")
        self.add_row(self.train_button, self.save_button, self.load_button)
        self.add_row(folded("Settings", self.settings))
        self.method.changed.connect(self._show_settings)
        self.preset.changed.connect(self._choose_preset)
        self.cohort.changed.connect(self.refresh)
        self.refresh()

    def draft(self) -> None:
        """Start labels for the scan from its intensities, and add them as a pair."""
        self.require(self.draft_button)
        classes = merged_classes([DEFAULT_CLASSES, self._named()])

        def show(image: Image, labels: LabelMap) -> str:
            self.add_pair(image, show_labels(self.viewer, image, DRAFT, labels.values, classes))
            return "Correct the draft with the brush, and paint any dark collection: " + _legend(classes)

        self.start_on_region(draft_labels, show)

    def add_empty(self) -> None:
        """Add an empty layer for strokes on the scan, as a pair."""
        self.require(self.empty_button)
        image, classes = self.image.value, self._named()
        layer_grid(image)  # refuses a scan without a voxel size before any painting is spent on it
        options = labels_style(classes) | placement_of(image) | {"name": f"{image.name} strokes", "opacity": 0.8}
        self.add_pair(image, self.viewer.add_labels(np.zeros(image.data.shape, np.uint8), **options))
        self.jobs.status.setText("Paint a few strokes of each class: " + _legend(classes))

    def add_pair(self, image: Image | None = None, labels: Labels | None = None) -> None:
        """Train on a scan with a labels layer: by default, the two that are chosen in the lists."""
        if image is None or labels is None:
            self.require(self.add_button)
            image, labels = self.image.value, self.labels.value
        if (pair := (unwrapped(image), unwrapped(labels))) not in self.pairs:
            self.pairs.append(pair)
        self.refresh()

    def remove_pair(self) -> None:
        """Drop the pair that is chosen in the table, or else the last."""
        self.require(self.remove_button)
        del self.pairs[self.table.currentRow()]
        self.refresh()

    def train(self) -> None:
        """Train on the labels as they are now, and hand the model to the Segment widget."""
        self.require(self.train_button)
        unnamed, cohort = self._named(), self._cohort()
        options = {"method": self.method.value, "preset": self.preset.value, "settings": self.settings.values()}
        layers = [
            (labels.name, scan_of(image), labels_of(labels, image), region_of(self.viewer, image))
            for image, labels in self.pairs
        ]

        def run(progress: Progress) -> CtModel:
            namings = [labels.classes or unnamed for _, _, labels, _ in layers]
            inputs = labelled_inputs(cohort) if cohort else []
            cases, classes = cohort_cases(inputs, unnamed.values(), namings)
            own = [partial(_case, *each, unnamed, classes) for each in layers]
            return train([*own, *cases], classes=classes, progress=progress, **options)

        self.jobs.start(run, self.use_model)

    def save_model(self, path: PathLike) -> None:
        """Write the model to a file."""
        self.require(self.save_button)
        model = self.shared.ct_model
        self.jobs.start(lambda _: save_model(path, model), lambda _: f"Saved {path}")

    def refresh(self) -> None:
        self.pairs = [pair for pair in self.pairs if all(layer in self.viewer.layers for layer in pair)]
        self.table.show_rows((image.name, labels.name) for image, labels in self.pairs)
        super().refresh()

    def _named(self) -> dict[int, str]:
        return numbered_classes(self.classes.value.split(",")) if self.classes.value.strip() else DEFAULT_CLASSES

    def _cohort(self) -> str:
        return str(self.cohort.line_edit.value).strip()

    def _ask_to_save(self) -> None:
        self.ask_to_save(self.save_model, "Save the model", "model.sparsight", MODEL_FILES)

    def _choose_preset(self) -> None:
        if self.method.value in (default_method("default"), default_method("paper")):
            self.method.value = default_method(self.preset.value)
        self._show_settings()

    def _show_settings(self) -> None:
        self.settings.show_settings(settings_for(self.method.value, self.preset.value))

    def _needs_examples(self) -> str:
        return "" if self.pairs or self._cohort() else "Add a scan with its labels as a pair, or choose a cohort table."

    def _needs_pair(self) -> str:
        return self.needs_scan() or ("" if self.labels.value is not None else "No labels layer is open.")

    def _needs_a_pair(self) -> str:
        return "" if self.pairs else "There is no pair to remove."

    def _needs_model(self) -> str:
        return "" if self.shared.ct_model else "Train or load a model before saving one."


def _case(
    name: str, scan: Scan, labels: LabelMap, region: np.ndarray | None, unnamed: dict[int, str], classes: dict[int, str]
) -> Case:
    with naming(name):
        if not labels.values.any():
            raise InputError("is empty: paint some of each class")
        return Case(
            scan, renumbered(labels, classes, unnamed), candidate_region(scan) if region is None else region, name
        )


def _legend(classes: dict[int, str]) -> str:
    return ", ".join(f"{value} {name}" for value, name in classes.items()) + "."
