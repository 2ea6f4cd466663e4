"""The table of slides, in which the user types labels."""

from dataclasses import replace

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractItemView, QTableWidgetItem

from sparsight.plugin.widgets.forms import TextTable
from sparsight.workflows.slide_cases import SlideCase

NAME, LABEL, RESULT = range(3)


class SlideTable(TextTable):
    """A row a slide: its name, the label that the user gave, and the model's result."""

    def __init__(self) -> None:
        super().__init__("Slide", "Label", "Result")
        self._cases: list[SlideCase] = []
        self.setEditTriggers(
            QAbstractItemView.EditTrigger.AllEditTriggers ^ QAbstractItemView.EditTrigger.CurrentChanged
        )
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.setWordWrap(False)
        self.setFixedHeight(260)
        self.setToolTip("Type a label for about five slides of each class. Choose a row to see its cells.")

    def add(self, cases: list[SlideCase]) -> None:
        """Append slides. One that is listed already gets the new details, and keeps a label that was typed."""
        rows = {case.path or case.name: row for row, case in enumerate(self._cases)}
        self.blockSignals(True)
        for case in cases:
            row = rows.setdefault(case.path or case.name, len(self._cases))
            label = self.item(row, LABEL).text() if row < len(self._cases) else ""
            self._cases[row : row + 1] = [case]
            self.setRowCount(len(self._cases))
            for column, text in ((NAME, case.name), (LABEL, label or case.label), (RESULT, "")):
                item = QTableWidgetItem(text)
                item.setFlags(item.flags() if column == LABEL else item.flags() & ~Qt.ItemFlag.ItemIsEditable)
                self.setItem(row, column, item)
        self.blockSignals(False)

    def remove_chosen(self) -> None:
        self.blockSignals(True)
        for row in sorted({index.row() for index in self.selectedIndexes()}, reverse=True):
            del self._cases[row]
            self.removeRow(row)
        self.blockSignals(False)

    def set_label(self, row: int, label: str) -> None:
        self.item(row, LABEL).setText(label)

    def show_results(self, texts: list[str]) -> None:
        self.blockSignals(True)
        for row in range(self.rowCount()):
            self.item(row, RESULT).setText(texts[row] if row < len(texts) else "")
        self.blockSignals(False)

    def cases(self) -> list[SlideCase]:
        """The slides, with their labels as they are typed now."""
        return [replace(case, label=self.item(row, LABEL).text()) for row, case in enumerate(self._cases)]
