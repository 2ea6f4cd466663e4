"""The table of slides, in which the user types patients and labels."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtGui import QBrush, QColor
from qtpy.QtWidgets import QAbstractItemView, QTableWidgetItem

from sparsight.io.files import stem
from sparsight.plugin.widgets.forms import TextTable, plain_tip
from sparsight.workflows.slide_cases import SlideCase

NAME, LABEL, PATIENT, RESULT, CALL = range(5)


class SlideTable(TextTable):
    """A row a slide: its name, the label and patient that the user gave, and the model's result for both."""

    def __init__(self) -> None:
        tip = "Type a label for about five slides of each class. Choose a row to see its cells."
        super().__init__("Slide", "Label", "Patient", "Result", "Patient's", tip=tip)
        self._cases: list[SlideCase] = []
        self.setEditTriggers(
            QAbstractItemView.EditTrigger.AllEditTriggers ^ QAbstractItemView.EditTrigger.CurrentChanged
        )
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setWordWrap(False)
        self.setFixedHeight(170)
        self.hideColumn(CALL)

    def add(self, cases: list[SlideCase]) -> None:
        """Append slides. One that is listed already gets the new details, and keeps what was typed."""
        rows = {case.path or case.name: row for row, case in enumerate(self._cases)}
        self.blockSignals(True)
        for case in cases:
            row = rows.setdefault(case.path or case.name, len(self._cases))
            label, patient = (
                self.item(row, each).text() if row < len(self._cases) else "" for each in (LABEL, PATIENT)
            )
            self._cases[row : row + 1] = [case]
            self.setRowCount(len(self._cases))
            texts = stem(case.name), label or case.label, patient or case.columns.get("patient", ""), "", ""
            for column, text in enumerate(texts):
                item = QTableWidgetItem(text)
                item.setFlags(
                    item.flags() if column in (LABEL, PATIENT) else item.flags() & ~Qt.ItemFlag.ItemIsEditable
                )
                self.setItem(row, column, item)
            self.item(row, NAME).setToolTip(plain_tip(case.name))
        self.blockSignals(False)

    def remove_chosen(self) -> None:
        self.blockSignals(True)
        for row in sorted({index.row() for index in self.selectedIndexes()}, reverse=True):
            del self._cases[row]
            self.removeRow(row)
        self.blockSignals(False)

    def set_label(self, row: int, label: str) -> None:
        self.item(row, LABEL).setText(label)

    def set_patient(self, row: int, patient: str) -> None:
        self.item(row, PATIENT).setText(patient)

    def show_results(self, results: pd.DataFrame) -> None:
        """Show a row of `results` for each slide, or none."""
        rows = results.astype(object).where(results.notna(), "").to_dict("records") or [{}] * self.rowCount()
        self.blockSignals(True)
        for row, result in enumerate(rows):
            own = (
                f"{result['label']} {result['p_' + result['label']]:.2f}"
                if result.get("label")
                else result.get("note", "")
            )
            call = f"{result['patient_label']} {result['patient_p']:.2f}" if result.get("patient_label") else ""
            for column, text in ((RESULT, own), (CALL, call)):
                self.item(row, column).setText(text)
                self.item(row, column).setToolTip(plain_tip(text))
        self.setColumnHidden(CALL, "patient_label" not in results)
        self.blockSignals(False)

    def suggest(self, names: Collection[str]) -> None:
        """Shade the label cells of these slides."""
        self.blockSignals(True)
        for row, case in enumerate(self._cases):
            self.item(row, LABEL).setBackground(QBrush(QColor(255, 190, 0, 110)) if case.name in names else QBrush())
        self.blockSignals(False)

    def cases(self) -> list[SlideCase]:
        """The slides, with their labels and patients as they are typed now."""
        return [
            replace(
                case,
                label=self.item(row, LABEL).text(),
                columns=case.columns | {"patient": self.item(row, PATIENT).text()},
            )
            for row, case in enumerate(self._cases)
        ]
