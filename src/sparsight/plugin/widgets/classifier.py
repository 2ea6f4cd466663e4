"""The Slide classifier widget."""

from pathlib import Path
from typing import Any

import napari
import numpy as np
import pandas as pd
from magicgui.widgets import CheckBox, ComboBox
from napari.layers import Image, Layer

from sparsight.errors import InputError
from sparsight.io.files import PathLike, stem
from sparsight.io.models import load_model, model_hash, save_model
from sparsight.io.tables import write_table
from sparsight.plugin import slide_layers as layers
from sparsight.plugin.derived import CELLS, EVIDENCE, REGIONS, derived, derived_from, show_cells
from sparsight.plugin.evidence import BY_CODE, BY_WEIGHT, code_colours, colour_cells, with_evidence
from sparsight.plugin.readers import add_layer_data
from sparsight.plugin.widgets.forms import SettingsForm, folded
from sparsight.plugin.widgets.histogram import Histogram
from sparsight.plugin.widgets.jobs import plain_label
from sparsight.plugin.widgets.panel import MODEL_FILES, TABLE_FILES, Panel
from sparsight.plugin.widgets.slide_table import SlideTable
from sparsight.progress import Progress
from sparsight.slides.classifiers import CLASSIFIERS, DEFAULT_METHOD
from sparsight.slides.model import SlideModel, Verdict
from sparsight.slides.slide import Slide
from sparsight.workflows.batch import spread_over
from sparsight.workflows.slide_cases import SlideCase, folder_cases
from sparsight.workflows.slide_classifying import Classified, classify, result_columns
from sparsight.workflows.slide_training import class_names, cohort_cases, settings_for, train


class ClassifierWidget(Panel):
    """Trains on a few labelled slides, classifies the rest, and shows the cells that decided each."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(viewer)
        self.model: SlideModel | None = None
        self.results = pd.DataFrame()
        self.verdict: Verdict | None = None
        self._opened: Image | None = None
        self._shown: Image | None = None
        self.table, self.histogram, self.summary = SlideTable(), Histogram(), plain_label()
        self.colour_by = ComboBox(
            choices=[BY_CODE, BY_WEIGHT], tooltip="By weight, red is for the winner, blue against."
        )
        self.method = ComboBox(choices=list(CLASSIFIERS), value=DEFAULT_METHOD, tooltip="How slides are classified.")
        self.preset = ComboBox(choices=["default", "paper"], tooltip="'paper' is the method as published.")
        self.settings = SettingsForm(settings_for(DEFAULT_METHOD))
        self.any_cells = CheckBox(text="Allow any cells", tooltip="Accept cells from another source than the model's.")
        self._add_buttons()
        self.add_row(self.folder_button, self.cohort_button, self.layers_button, self.remove_button)
        self.add_row(self.table)
        self.add_row(self.train_button, self.classify_button, self.export_button)
        self.add_row(self.save_button, self.load_button)
        self.add_row(self.colour_by, label="Colour cells by")
        self.add_row(self.histogram)
        self.form.addRow(self.summary)
        self.add_row(self.method, self.preset, label="Method")
        self.add_row(folded("Settings", self.settings, self.any_cells.native))

        self._choice = self.delayed(lambda: self.show_row(self.table.currentRow()), 150)
        self.table.currentCellChanged.connect(lambda row, _, before, __: row != before and self._choice.start())
        self.table.itemChanged.connect(lambda _: self.refresh())
        self.colour_by.changed.connect(self._colour)
        for choice in (self.method, self.preset):
            choice.changed.connect(self._show_settings)
        self.refresh()

    def _add_buttons(self) -> None:
        button, ask, ask_to_save = self.button, self.ask_to_open, self.ask_to_save
        self.train_button = button("Train", self.train, "Learn from all slides, labelled or not.", self._needs_labels)
        self.classify_button = button("Classify", self.classify, "Classify every slide.", self._needs_model_and_slides)
        self.folder_button = button(
            "Folder…", lambda: self.ask_for_folder(self.add_folder, "Add slides"), "Add its slides."
        )
        self.cohort_button = button(
            "Cohort…", lambda: ask(self.add_cohort, "Add a cohort", TABLE_FILES), "Add a table."
        )
        self.layers_button = button(
            "Layers", self.add_layers, "Add the open slides, with their cells.", self._needs_layer
        )
        self.remove_button = button("Remove", self.remove, "Drop the chosen rows.", self._needs_slides)
        self.export_button = button(
            "Export…",
            lambda: ask_to_save(self.export, "Export", "result.csv", "CSV (*.csv)"),
            "As CSV.",
            self._needs_results,
        )
        self.save_button = button(
            "Save model…",
            lambda: ask_to_save(self.save_model, "Save the model", "model.sparsight", MODEL_FILES),
            "Write a .sparsight file.",
            self._needs_model,
        )
        self.load_button = button(
            "Load model…", lambda: ask(self.load_model, "Load a model", MODEL_FILES), "Use a saved one."
        )

    def add_folder(self, folder: PathLike) -> None:
        """List the slides anywhere below a folder."""
        self.jobs.start(lambda _: folder_cases(folder), self._add)

    def add_cohort(self, table: PathLike) -> None:
        """List the slides of a cohort table, with their labels."""
        self.jobs.start(lambda _: cohort_cases(table), self._add)

    def add_layers(self) -> None:
        """List the open slides, with the cells and regions that were attached to them, as they are now."""
        self.require(self.layers_button)
        self._add([self._case_of(image) for image in self.viewer.layers if layers.is_slide(image)])

    def remove(self) -> None:
        """Drop the chosen rows."""
        self.table.remove_chosen()
        self._show_results(pd.DataFrame())

    def train(self) -> None:
        """Train on the table, with the labels as they are typed."""
        self.require(self.train_button)
        cases, notes = self.table.cases(), list[str]()
        options = {"method": self.method.value, "preset": self.preset.value, "settings": self.settings.values()}
        self.jobs.start(
            lambda progress: train(cases, progress=progress, notify=notes.append, **options),
            lambda model: " ".join([self.use_model(model), *notes[:3]]),
        )

    def classify(self) -> None:
        """Classify every slide into `results`. A slide that cannot be read has the cause as its note."""
        self.require(self.classify_button)
        model, cases, any_cells = self.model, self.table.cases(), self.any_cells.value
        assert model is not None
        name_of_model = model_hash(model)

        def row(case: SlideCase) -> dict[str, Any]:
            try:
                columns = result_columns(model, classify(model, case, any_cells=any_cells), name_of_model)
            except InputError as error:
                columns = {"label": "", "note": str(error)}
            others = {name: value for name, value in case.columns.items() if value and name not in (*columns, "label")}
            return {"image": case.name, **columns, "given_label": case.label, **others}

        self.jobs.start(
            lambda progress: pd.DataFrame(spread_over(row, cases, progress, "Classifying")), self._show_results
        )

    def export(self, path: PathLike) -> None:
        """Write `results` as CSV."""
        self.require(self.export_button)
        write_table(path, self.results)

    def save_model(self, path: PathLike) -> None:
        self.require(self.save_button)
        model: Any = self.model
        self.jobs.start(lambda _: save_model(path, model), lambda _: f"Saved {Path(path).name}")

    def load_model(self, path: PathLike) -> None:
        self.jobs.start(lambda _: load_model(path, SlideModel), self.use_model)

    def use_model(self, model: SlideModel) -> str:
        self.model = model
        self._show_results(pd.DataFrame())
        return f"Model ready: {model}."

    def show_row(self, row: int) -> None:
        """Open a slide and, if there is a model, colour its cells beside their histogram."""
        if not 0 <= row < self.table.rowCount():
            return
        case, model, any_cells = self.table.cases()[row], self.model, self.any_cells.value

        def run(progress: Progress) -> tuple[Slide, Classified | None]:
            return case.open(), classify(model, case, any_cells=any_cells, progress=progress) if model else None

        self.jobs.start(run, lambda result: self._show_slide(case, *result))

    def _show_slide(self, case: SlideCase, slide: Slide, classified: Classified | None) -> None:
        self._close_last_slide()
        image = next((each for each in self.viewer.layers if _shows(each, case)), None)
        if image is None:
            image = self._opened = add_layer_data(self.viewer, layers.slide_layer(slide, stem(case.name), case.path))
        self.look_at(image)
        self._shown, self.verdict = image, classified.verdict if classified else None
        self.summary.setText(classified.note if classified else "")
        if classified and self.verdict:
            show_cells(
                self.viewer, image, with_evidence(classified.cells, self.verdict), f"{image.name} evidence", EVIDENCE
            )
            odds = ", ".join(f"{name} {value:.2f}" for name, value in self.verdict.probabilities.items())
            self.summary.setText(f"{odds}; {len(classified.cells)} cells. {classified.note}")
        self._colour()

    def _close_last_slide(self) -> None:
        """Remove the layers that the last choice opened, unless the user has worked on that slide."""
        if (evidence := derived(self.viewer, self._shown, EVIDENCE)) is not None:
            self.viewer.layers.remove(evidence)
        image, self._opened = self._opened, None
        if image is not None and image in self.viewer.layers:
            above = self.viewer.layers[self.viewer.layers.index(image) + 1 :]
            if not any(derived_from(layer, image) or not isinstance(layer, Image) for layer in above):
                self.viewer.layers.remove(image)

    def _colour(self) -> None:
        evidence = derived(self.viewer, self._shown, EVIDENCE)
        if self.verdict is None:
            self.histogram.show_counts(np.zeros(0), np.zeros((0, 4)))
            return
        colours = code_colours(self.verdict, self.colour_by.value)
        self.histogram.show_counts(self.verdict.histogram, colours)
        if evidence is not None:
            colour_cells(evidence, colours)

    def _case_of(self, image: Image) -> SlideCase:
        slide, (points, shapes) = (
            layers.slide_of(image),
            (derived(self.viewer, image, role) for role in (CELLS, REGIONS)),
        )
        cells = None if points is None else layers.cells_of(points, image)
        regions = () if shapes is None else layers.regions_of(shapes, image)
        return SlideCase(
            image.name,
            lambda: slide,
            cells=None if cells is None else lambda _: cells,
            regions=(lambda _: regions) if regions else None,
            path=image.metadata.get(layers.PATH),
        )

    def _add(self, cases: list[SlideCase]) -> str:
        self.table.add(cases)
        self._show_results(pd.DataFrame())
        return f"{self.table.rowCount()} slides are listed."

    def _show_results(self, results: pd.DataFrame) -> None:
        self.results, rows = results, results.to_dict("records")
        self.table.show_results([f"{r['label']} {r['p_' + r['label']]:.2f}" if r["label"] else r["note"] for r in rows])
        self.refresh()

    def _show_settings(self) -> None:
        self.settings.show_settings(settings_for(self.method.value, self.preset.value))

    def _needs_slides(self) -> str:
        return "" if self.table.rowCount() else "Add slides from a folder, a cohort table or the open layers."

    def _needs_labels(self) -> str:
        enough = len(class_names(self.table.cases())) >= 2
        return self._needs_slides() or ("" if enough else "Type labels of at least two classes to train.")

    def _needs_model(self) -> str:
        return "" if self.model else "Train or load a model first."

    def _needs_model_and_slides(self) -> str:
        return self._needs_slides() or self._needs_model()

    def _needs_results(self) -> str:
        return "Classify the slides to export their results." if self.results.empty else ""

    def _needs_layer(self) -> str:
        return "" if any(map(layers.is_slide, self.viewer.layers)) else "No slide is open."


def _shows(layer: Layer, case: SlideCase) -> bool:
    return layers.is_slide(layer) and (
        layer.metadata.get(layers.PATH) == case.path if case.path else layer.name == case.name
    )
