"""Rows of small pictures."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import QAbstractItemView, QTableWidget, QTableWidgetItem

SIDE = 36


class Gallery(QTableWidget):
    """A titled row of pictures for each thing. ``cellClicked`` tells which picture was clicked."""

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setFixedHeight(5 * SIDE)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setStyleSheet("QTableView::item { padding: 0 } QHeaderView::section { padding: 0 2px }")
        self.horizontalHeader().hide()
        for header, size in ((self.horizontalHeader(), SIDE + 6), (self.verticalHeader(), SIDE + 2)):
            header.setDefaultSectionSize(size)

    def show_rows(self, rows: Sequence[tuple[str, Sequence[np.ndarray]]]) -> None:
        """Show uint8 pictures, grey or RGB."""
        self.clear()
        self.setRowCount(len(rows))
        self.setColumnCount(max((len(pictures) for _, pictures in rows), default=0))
        self.setVerticalHeaderLabels([title for title, _ in rows])
        for row, (_, pictures) in enumerate(rows):
            for column, picture in enumerate(pictures):
                pixels = Image.fromarray(picture).convert("RGB").resize((SIDE, SIDE)).tobytes()
                item, image = QTableWidgetItem(), QImage(pixels, SIDE, SIDE, 3 * SIDE, QImage.Format.Format_RGB888)
                item.setData(Qt.ItemDataRole.DecorationRole, QPixmap.fromImage(image.copy()))
                self.setItem(row, column, item)
