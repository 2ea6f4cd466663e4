"""The Slide classifier widget."""

from pathlib import Path
from typing import Any

import napari
import pandas as pd
from magicgui.widgets import CheckBox, ComboBox, LineEdit
from qtpy.QtWidgets import QMenu

from sparsight.io.files import PathLike, refuse_to_replace, stem
from sparsight.io.models import load_model, save_model
from sparsight.io.tables import write_table
from sparsight.plugin import slide_layers as layers
from sparsight.plugin.slide_results import slide_case_of
from sparsight.plugin.widgets.forms import SettingsForm, folded
from sparsight.plugin.widgets.jobs import plain_label
from sparsight.plugin.widgets.panel import MODEL_FILES, TABLE_FILES, Panel
from sparsight.plugin.widgets.slide_table import SlideTable
from sparsight.plugin.widgets.slide_view import SlideView, View
from sparsight.progress import Progress, stage
from sparsight.slides.classifiers import CLASSIFIERS, DEFAULT_METHOD
from sparsight.slides.model import SlideModel, Verdict
from sparsight.workflows.slide_assessing import Assessment, assess
from sparsight.workflows.slide_cases import SlideCase, cell_classes_in, folder_cases, write_cohort
from sparsight.workflows.slide_classifying import Classifying, classify
from sparsight.workflows.slide_training import DescribedCohort, class_names, cohort_cases, describe_cohort, settings_for

CSV_FILES = "CSV (*.csv)"


class ClassifierWidget(Panel):
    """Trains on a few labelled slides, classifies the rest, and shows the cells that decided each."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(viewer)
        self.model: SlideModel | None = None
        self.assessment: Assessment | None = None
        self.results = pd.DataFrame()
        self._tables: list[PathLike] = []
        self.table, self.estimate, self.view = SlideTable(), plain_label(), SlideView(self.viewer)
        self.cell_classes = LineEdit(tooltip="Use only supplied cells of these classes, separated by commas.")
        self.cell_classes.native.setPlaceholderText("all")
        self.class_menu = QMenu(self)
        self.method = ComboBox(choices=list(CLASSIFIERS), value=DEFAULT_METHOD, tooltip="How slides are classified.")
        self.preset = ComboBox(choices=["default", "paper"], tooltip="'paper' is the method as published.")
        self.settings = SettingsForm(settings_for(DEFAULT_METHOD), without=["cell_classes"])
        self.any_cells = CheckBox(text="Allow any cells", tooltip="Accept cells from another source than the model's.")
        self._add_buttons()
        self.add_row(self.folder_button, self.cohort_button, self.layers_button, self.remove_button)
        self.add_row(self.table)
        self.add_row(self.cell_classes, self.classes_button, label="Cell classes")
        self.add_row(self.train_button, self.classify_button, self.export_button, self.report_button)
        self.form.addRow(self.estimate)
        self.form.addRow(self.view)
        self.add_row(self.cells_button, self.list_button)
        self.add_row(self.save_button, self.load_button)
        self.add_row(folded("Method and settings", self.method, self.preset, self.settings, self.any_cells))
        self._choice = self.delayed(lambda: self.show_row(self.table.currentRow()), 150)
        self.table.currentCellChanged.connect(lambda row, _, before, __: row != before and self._choice.start())
        self.table.itemChanged.connect(lambda _: self.refresh())
        self.class_menu.triggered.connect(self._take_ticked_classes)
        for choice in (self.method, self.preset):
            choice.changed.connect(self._show_settings)
        self.refresh()

    def _add_buttons(self) -> None:
        button, ask, save, folder = self.button, self.ask_to_open, self.ask_to_save, self.ask_for_folder
        listed, ready = self._needs_slides, self._needs_model_and_slides
        self.train_button = button("Train", self.train, "Learn from all slides, labelled or not.", self._needs_labels)
        self.classify_button = button("Classify", self.classify, "Classify every slide.", ready)
        self.folder_button = button(
            "Folder…",
            lambda: folder(self.add_folder, "Add slides"),
            "Add its slides, with the cell files named after them.",
        )
        self.cohort_button = button(
            "Cohort…", lambda: ask(self.add_cohort, "Add a cohort", TABLE_FILES), "Add a table."
        )
        self.layers_button = button(
            "Layers", self.add_layers, "Add the open slides, with their cells.", self._needs_layer
        )
        self.remove_button = button("Remove", self.remove, "Drop the chosen rows.", listed)
        self.classes_button = button("Choose…", self.list_cell_classes, "From the classes in the cell files.", listed)
        self.export_button = button(
            "Export…",
            lambda: save(self.export, "Export", "result.csv", CSV_FILES),
            "The results, as CSV.",
            self._needs_results,
        )
        self.report_button = button(
            "Report…",
            lambda: save(self.write_report, "Report", "report.html", "HTML (*.html)"),
            "A page, the doubtful slides first.",
            ready,
        )
        self.cells_button = button(
            "Cells for QuPath…",
            lambda: folder(self.export_cells, "Export cells"),
            "GeoJSON with each cell's code and class.",
            ready,
        )
        self.list_button = button(
            "Save table…",
            lambda: save(self.save_cohort, "Save the table", "cohort.csv", CSV_FILES),
            "Keep your labels as a cohort table.",
            listed,
        )
        self.save_button = button(
            "Save model…",
            lambda: save(self.save_model, "Save the model", "model.sparsight", MODEL_FILES),
            "Write a .sparsight file.",
            self._needs_model,
        )
        self.load_button = button(
            "Load model…", lambda: ask(self.load_model, "Load a model", MODEL_FILES), "Use a saved one."
        )

    @property
    def verdict(self) -> Verdict | None:
        """On the slide that is on show."""
        return self.view.classified.verdict if self.view.classified else None

    def add_folder(self, folder: PathLike) -> None:
        """List the slides anywhere below a folder."""
        self.jobs.start(lambda _: folder_cases(folder), self._add)

    def add_cohort(self, table: PathLike) -> None:
        """List the slides of a cohort table, with their labels."""
        self._tables.append(table)
        self.jobs.start(lambda _: cohort_cases(table), self._add)

    def add_layers(self) -> None:
        """List the open slides, with the cells and regions that were attached to them, as they are now."""
        self.require(self.layers_button)
        self._add([slide_case_of(self.viewer, image) for image in self.viewer.layers if layers.is_slide(image)])

    def remove(self) -> None:
        """Drop the chosen rows."""
        self.table.remove_chosen()
        self._show_results(pd.DataFrame())

    def save_cohort(self, path: PathLike) -> None:
        """Write the table, with what was typed, for `add_cohort` or the command line."""
        self.require(self.list_button)
        write_cohort(path, self.table.cases())

    def list_cell_classes(self) -> None:
        """Offer the classes in the cell files as a menu to tick."""
        self.require(self.classes_button)
        cases = self.table.cases()

        def show(names: list[str]) -> None:
            self.class_menu.clear()
            for name in names:
                action = self.class_menu.addAction(name.replace("&", "&&"))
                action.setData(name)
                action.setCheckable(True)
                action.setChecked(name in self.cell_classes.value.split(", "))
            self.class_menu.popup(self.classes_button.mapToGlobal(self.classes_button.rect().bottomLeft()))

        self.jobs.start(lambda _: cell_classes_in(cases), show)

    def train(self) -> None:
        """Train on the table, with the labels as they are typed. Then fill `assessment`."""
        self.require(self.train_button)
        cases, notes = self.table.cases(), list[str]()
        settings = self.settings.values() | {"cell_classes": self.cell_classes.value}
        options = {"method": self.method.value, "preset": self.preset.value, "settings": settings}

        def run(progress: Progress) -> tuple[DescribedCohort, SlideModel]:
            cohort = describe_cohort(cases, progress=stage(progress, 0, 0.85), notify=notes.append, **options)
            return cohort, cohort.fit(None, stage(progress, 0.85, 1))

        def estimate(trained: tuple[DescribedCohort, SlideModel]) -> None:
            said = " ".join([self.use_model(trained[1]), *notes[:3]])
            self.jobs.start(
                lambda progress: assess(*trained, progress), lambda found: self._show_assessment(found) or said
            )

        self.jobs.start(run, estimate)

    def classify(self) -> None:
        """Classify every slide into `results`. A slide that cannot be read has the cause as its note."""
        self._classify()

    def write_report(self, path: PathLike) -> None:
        """Classify, and write a page of the results."""
        self._classify(report=path)

    def export_cells(self, folder: PathLike) -> None:
        """Classify, and write each slide's cells with their codes and classes for QuPath."""
        self._classify(cells_folder=folder)

    def export(self, path: PathLike) -> None:
        """Write `results` as CSV."""
        self.require(self.export_button)
        refuse_to_replace(path, self._tables)
        write_table(path, self.results)

    def save_model(self, path: PathLike) -> None:
        self.require(self.save_button)
        model: Any = self.model
        self.jobs.start(lambda _: save_model(path, model), lambda _: f"Saved {Path(path).name}")

    def load_model(self, path: PathLike) -> None:
        self.jobs.start(lambda _: load_model(path, SlideModel), self.use_model)

    def use_model(self, model: SlideModel) -> str:
        self.model, self.cell_classes.value = model, model.classifier.settings.cell_classes
        self._show_assessment(None)
        self._show_results(pd.DataFrame())
        return f"Model ready: {model}."

    def show_row(self, row: int) -> None:
        """Open a slide and, if there is a model, colour its cells beside their histogram and gallery."""
        if not 0 <= row < self.table.rowCount():
            return
        case, model, any_cells = self.table.cases()[row], self.model, self.any_cells.value

        def run(progress: Progress) -> View:
            return View.of(case, classify(model, case, any_cells=any_cells, progress=progress) if model else None)

        self.jobs.start(run, self.view.show_slide)

    def _classify(self, **outputs: PathLike) -> None:
        self.require(self.classify_button)
        assert self.model is not None
        job, cases = Classifying(self.model, self.any_cells.value, **outputs), self.table.cases()
        said = "".join(f"Wrote {path}" for path in outputs.values())
        self.jobs.start(lambda progress: job.run(cases, progress), lambda results: self._show_results(results) or said)

    def _add(self, cases: list[SlideCase]) -> str:
        self.table.add(cases)
        self._show_results(pd.DataFrame())
        listed = self.table.cases()
        return (
            f"{len(listed)} slides are listed, {sum(case.cells is not None for case in listed)} with their own cells."
        )

    def _show_results(self, results: pd.DataFrame) -> Any:
        self.results = results
        self.table.show_results(results)
        self.refresh()

    def _show_assessment(self, assessment: Assessment | None) -> Any:
        self.assessment, names = assessment, assessment.label_next if assessment else ()
        advice = f" Label next: {', '.join(map(stem, names))}." if names else ""
        self.estimate.setText(f"{assessment or ''}{advice}")
        self.table.suggest(names)

    def _take_ticked_classes(self) -> None:
        self.cell_classes.value = ", ".join(each.data() for each in self.class_menu.actions() if each.isChecked())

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
