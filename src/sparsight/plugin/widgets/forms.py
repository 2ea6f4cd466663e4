"""Controls made from declared settings, and read-only tables."""

import html
from collections.abc import Iterable, Sequence
from typing import Any

from magicgui.widgets import Widget, create_widget
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QAbstractItemView, QFormLayout, QHeaderView, QTableWidget, QTableWidgetItem, QWidget
from superqt import QCollapsible

from sparsight.settings import Declaration, Settings


class SettingsForm(QWidget):
    """A control for each parameter, with its unit and help. ``form["name"].value`` reads or sets one."""

    changed = Signal()

    def __init__(self, settings: Settings, without: Sequence[str] = ()) -> None:
        super().__init__()
        self._without = without
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._controls: dict[str, Any] = {}
        self.show_settings(settings)

    def show_settings(self, settings: Settings) -> None:
        while self._rows.rowCount():
            self._rows.removeRow(0)
        self._controls = {}
        for name, declared in settings.declarations().items():
            if name in self._without:
                continue
            control = self._controls[name] = _control(getattr(settings, name), declared)
            control.changed.connect(lambda: self.changed.emit())
            words = name.removesuffix(f"_{declared.unit.lower().replace('µ', 'u')}").replace("_", " ").capitalize()
            self._rows.addRow(f"{words} ({declared.unit})" if declared.unit else words, control.native)

    def __getitem__(self, name: str) -> Any:
        return self._controls[name]

    def values(self) -> dict[str, Any]:
        return {name: control.value for name, control in self._controls.items()}


def _control(value: Any, declared: Declaration) -> Any:
    options: dict[str, Any] = {"tooltip": declared.help}
    if declared.choices:
        options["choices"] = declared.choices
    if declared.limits:
        options["min"], options["max"] = declared.limits
    control: Any = create_widget(value, options=options, raise_on_unknown=True)
    if isinstance(value, float):
        control.native.setDecimals(4 if declared.limits and declared.limits[0] < 0.05 else 2)
        control.value = value
    if declared.limits:
        control.native.setKeyboardTracking(False)
    return control


def folded(title: str, *content: QWidget | Widget) -> QCollapsible:
    """`content` behind a heading that opens it."""
    fold = QCollapsible(title)
    fold.setToolTip("Seldom needed. Click to unfold.")
    fold.layout().setContentsMargins(0, 0, 0, 0)
    for each in content:
        fold.addWidget(each.native if isinstance(each, Widget) else each)
    return fold


def plain_tip(text: str) -> str:
    """A tooltip in which users' text cannot act as markup."""
    return f"<qt>{html.escape(text)}</qt>" if text else ""


class TextTable(QTableWidget):
    """Rows of text that fill the panel's width."""

    def __init__(self, *headings: str, tip: str) -> None:
        super().__init__(0, len(headings))
        self.setHorizontalHeaderLabels(headings)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.setToolTip(tip)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)

    def show_rows(self, rows: Iterable[Sequence[str]]) -> None:
        rows = list(rows)
        self.setRowCount(len(rows))
        for row, texts in enumerate(rows):
            for column, text in enumerate(texts):
                self.setItem(row, column, QTableWidgetItem(text))
