"""A bar chart."""

from typing import Any

import numpy as np
from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QColor, QPainter
from qtpy.QtWidgets import QWidget


class Histogram(QWidget):
    """A bar for each code or atom, in its own colour."""

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.counts, self.colours = np.zeros(0), np.zeros((0, 4))
        self.setFixedHeight(64)
        self.setToolTip(tip)

    def show_counts(self, counts: np.ndarray, colours: np.ndarray) -> None:
        """`colours` has an RGBA row from 0 to 1 for each count."""
        self.counts, self.colours = counts, colours
        self.update()

    def paintEvent(self, event: Any) -> None:
        if not self.counts.any():
            return
        painter = QPainter(self)
        width, floor = self.width() / len(self.counts), self.height() - self.fontMetrics().height()
        for code, (count, colour) in enumerate(zip(self.counts / self.counts.max(), self.colours, strict=True)):
            painter.fillRect(
                QRectF(code * width, floor * (1 - count), 0.85 * width, floor * count), QColor.fromRgbF(*colour)
            )
            if code % max(1, len(self.counts) // 8) == 0:
                painter.drawText(
                    QRectF(code * width, floor, 40, self.height() - floor), Qt.AlignmentFlag.AlignLeft, str(code)
                )
        painter.end()
