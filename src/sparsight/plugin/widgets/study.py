"""The Study widget."""

from collections.abc import Callable
from typing import Any

import napari
from qtpy.QtCore import QCoreApplication, QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QAbstractItemView

from sparsight.ct.model import CtModel
from sparsight.errors import InputError
from sparsight.io.files import PathLike
from sparsight.io.models import load_model, save_model
from sparsight.plugin.derived import DRAFT, RESULT, assign, derived, derived_from
from sparsight.plugin.open_study import OpenStudy
from sparsight.plugin.teaching import Pair
from sparsight.plugin.widgets.forms import TextTable
from sparsight.plugin.widgets.panel import TABLE_FILES, Panel, look_at
from sparsight.progress import Progress
from sparsight.workflows.study import MODEL, Study, Work


class StudyWidget(Panel):
    """Steps through a cohort, and keeps each scan's layers and the model in a folder as they change."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(viewer)
        self._open: OpenStudy | None = None
        self._saved_model: CtModel | None = None
        self.table = TextTable("Scan", "State", tip="Click a scan to open it.")
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.setFixedHeight(300)
        button, ask_for_folder = self.button, self.ask_for_folder
        self.next_button = button("Next", self.next, "Save, and open the next scan.", lambda: self._needs_step(1))
        self.previous_button = button("Previous", self.previous, "Save, and go back.", lambda: self._needs_step(-1))
        self.accept_button = button(
            "Accept", self.accept, "These labels are right: keep them, train on them, and go on.", self._needs_labels
        )
        self.save_button = button("Save", self.save, "Edits are also saved as you go.", self._needs_study)
        self.all_button = button(
            "Segment all",
            self.segment_all,
            "Corrected and accepted scans stay as they are. Writes volumes and a report.",
            self._needs_model,
        )
        self.report_button = button("Show report", self._show_report, "Open it in a browser.", self._needs_report)
        self.folder_button = button(
            "Folder…", lambda: ask_for_folder(self._ask_where, "The scans"), "Start on the scans below a folder."
        )
        self.cohort_button = button(
            "Cohort…", lambda: self.ask_to_open(self._ask_where, "The cohort", TABLE_FILES), "Start on a table."
        )
        self.resume_button = button(
            "Resume…", lambda: ask_for_folder(self.resume, "The study's folder"), "Carry on with a study."
        )
        self.add_row(self.folder_button, self.cohort_button, self.resume_button)
        self.add_row(self.table)
        self.add_row(self.previous_button, self.next_button, self.accept_button, self.save_button)
        self.add_row(self.all_button, self.report_button)
        self.table.cellClicked.connect(lambda row, _: self.attempt(lambda: self.go_to(row)))
        self._saving = self.background_jobs()
        self._autosave = self.delayed(self._save_in_background, 1500, self._saving)
        self.refresh()

    def start(self, scans: PathLike, folder: PathLike) -> None:
        """Begin on a folder of scans or a cohort table, and keep the work in `folder`."""
        self._switch(lambda progress: Study.start(scans, folder, progress))

    def resume(self, folder: PathLike) -> None:
        """Carry on at the first scan that is not accepted."""
        self._switch(lambda _: Study(folder))

    def go_to(self, index: int) -> None:
        """Save the scan on show, and open another."""
        self.require(self.save_button)
        self._visit(index)

    def next(self) -> None:
        self.require(self.next_button)
        self._visit(self._opened.index + 1)

    def previous(self) -> None:
        self.require(self.previous_button)
        self._visit(self._opened.index - 1)

    def accept(self) -> None:
        """Mark the scan's result, or else its draft, as right, and open the next scan."""
        self.require(self.accept_button)
        opened = self._opened
        if derived(self.viewer, opened.image, RESULT) is None:
            assign(self.viewer, derived(self.viewer, opened.image, DRAFT), opened.image, RESULT)
        self.shared.teaching.add(Pair(opened.image, derived(self.viewer, opened.image, RESULT)))
        self._visit(min(opened.index + 1, len(opened.study) - 1), accept=True)

    def save(self) -> None:
        self.require(self.save_button)
        saved, folder = self._opened.save(), self._opened.study.folder
        self.jobs.start(lambda _: saved.result(), lambda _: f"Saved in {folder}")

    def segment_all(self) -> None:
        """Segment the scans that are neither corrected nor accepted, and write ``volumes.csv`` and ``report.html``."""
        self.require(self.all_button)
        opened, model = self._opened, self.shared.ct_model

        def reopen(outcome: Any) -> None:
            to_check = sum(map(bool, outcome.table.get("check", [])))
            self._visit(
                opened.index,
                said=" ".join([f"{len(outcome.table)} scans, {to_check} to check.", *map(str, outcome.errors[:3])]),
            )

        def run(progress: Progress) -> Any:
            saved.result()
            return opened.in_turn(opened.study.segment, model, progress).result()

        saved = opened.save()
        self.jobs.start(run, reopen)

    def refresh(self) -> None:
        if opened := self._open:
            study = opened.study
            self.table.show_rows((study.name(index), study.state(index)) for index in range(len(study)))
            self.table.selectRow(opened.index)
            self.shared.teaching.stored = study.lessons(but=None if opened.image is None else opened.index)
            own = [
                layer for layer in self.viewer.layers if opened.image is not None and derived_from(layer, opened.image)
            ]
            for layer in (*own, *(pair.labels for pair in self.shared.teaching.pairs)):
                if hasattr(layer.events, "paint"):
                    self.listen(layer.events.paint, self._painted)
                    self.listen(layer.events.set_data, self._redrawn)
            self._autosave.start()
        super().refresh()

    @property
    def _opened(self) -> OpenStudy:
        assert self._open is not None
        return self._open

    def _switch(self, find: Callable[[Progress], Study]) -> None:
        saved = self._open.save() if self._open else None

        def run(progress: Progress) -> tuple[Study, CtModel | None]:
            if saved:
                saved.result()
            study = find(progress)
            return study, load_model(study.folder / MODEL, CtModel) if (study.folder / MODEL).exists() else None

        def show(found: tuple[Study, CtModel | None]) -> None:
            if self._open:
                self._open.close_scan()
            opened = self._open = OpenStudy(self.viewer, self.shared.teaching, found[0])
            for closing in (self.destroyed, QCoreApplication.instance().aboutToQuit):
                closing.connect(lambda *_: opened.save_before_removal())
            model = self.shared.ct_model or found[1]
            self._saved_model = model if found[1] else None  # the study's own is replaced only by a new one
            self.shared.ct_model = model
            self._visit(next((index for index in range(len(found[0])) if not found[0].is_accepted(index)), 0))

        self.jobs.start(run, show)

    def _visit(self, index: int, accept: bool = False, said: str = "") -> None:
        opened = self._opened
        saved = opened.save(accept)

        def load(_: Progress) -> Work | InputError:
            saved.result()
            try:
                return opened.in_turn(opened.study.load, index).result()
            except InputError as error:
                return error

        def show(work: Work | InputError) -> str:
            if isinstance(work, InputError):  # step on to it all the same, or Next could never pass it
                opened.close_scan()
                opened.index = index
                raise work
            opened.show(index, work)
            self.viewer.dims.set_current_step(0, work.scan.grid.shape[0] * 3 // 5)
            look_at(self.viewer, opened.image)
            self.refresh()
            self.shared.show_scan(image=opened.image)
            self.shared.changed()  # the other scans' labels are now the stored ones
            return said or f"Scan {index + 1} of {len(opened.study)}."

        self.jobs.start(load, show)

    def _save_in_background(self) -> None:
        opened, model = self._opened, self.shared.ct_model
        writes = [opened.save()]
        if model is not None and model is not self._saved_model:
            writes.append(opened.in_turn(save_model, opened.study.folder / MODEL, model))
        self._saving.start(lambda _: [each.result() for each in writes], lambda _: setattr(self, "_saved_model", model))

    def _painted(self, _: Any) -> None:
        self._opened.changed()
        self._autosave.start()

    def _redrawn(self, _: Any) -> None:
        self._autosave.start()

    def before_removal(self, _: Any = None) -> None:
        super().before_removal()
        if self._open:
            self._open.save_before_removal()

    def _ask_where(self, scans: str) -> None:
        self.ask_for_folder(lambda folder: self.start(scans, folder), "A folder to keep your work in")

    def _show_report(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._opened.study.folder / "report.html")))

    def _needs_study(self) -> str:
        return "" if self._open else "Start on a folder of scans or a cohort table, or resume a study."

    def _needs_step(self, step: int) -> str:
        if self._open is None or 0 <= self._open.index + step < len(self._open.study):
            return self._needs_study()
        return f"This is the {'last' if step > 0 else 'first'} scan."

    def _needs_labels(self) -> str:
        found = self._open and any(derived(self.viewer, self._open.image, role) is not None for role in (RESULT, DRAFT))
        return self._needs_study() or ("" if found else "Segment the scan, or draft its labels, to accept them.")

    def _needs_model(self) -> str:
        return self._needs_study() or ("" if self.shared.ct_model else "Train or load a model to segment all.")

    def _needs_report(self) -> str:
        is_there = self._open and (self._open.study.folder / "report.html").exists()
        return self._needs_study() or ("" if is_there else "Segment all to get a report.")
