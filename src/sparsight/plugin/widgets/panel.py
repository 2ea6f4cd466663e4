"""What every dock widget is built from."""

import weakref
from collections.abc import Callable
from typing import Any

import napari
import numpy as np
import pint
from magicgui.widgets import ComboBox, Widget
from napari.layers import Layer
from napari.utils.events import EventEmitter
from qtpy.QtCore import QCoreApplication, Qt, QTimer
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import QFileDialog, QFormLayout, QHBoxLayout, QPushButton, QScrollArea, QVBoxLayout, QWidget

from sparsight.errors import InputError
from sparsight.plugin.teaching import Teaching
from sparsight.plugin.widgets.jobs import JobBar, plain_label

LAYER_LIST_EVENTS = ("inserted", "removed", "renamed")
MODEL_FILES = "Sparsight model (*.sparsight)"
TABLE_FILES = "Tables (*.csv *.tsv *.txt *.xlsx)"


class Shared:
    """What the widgets of one viewer have in common."""

    def __init__(self) -> None:
        self.changed = EventEmitter(type_name="changed")
        self.show_scan = EventEmitter(type_name="show_scan")
        self.teaching = Teaching()
        self._ct_model: Any = None

    @property
    def ct_model(self) -> Any:
        """The `CtModel` that was last trained or loaded, or None."""
        return self._ct_model

    @ct_model.setter
    def ct_model(self, model: Any) -> None:
        self._ct_model = model
        self.changed()


_shared: "weakref.WeakKeyDictionary[napari.Viewer, Shared]" = weakref.WeakKeyDictionary()


def unwrapped(thing: Any) -> Any:
    """napari hands plugins proxies, which fail tests of identity."""
    return getattr(thing, "__wrapped__", thing)


def look_at(viewer: napari.Viewer, layer: Layer, corners: np.ndarray | None = None) -> None:
    """Fill the canvas with one layer, or with the box between two `corners` of its data, whatever else is open."""
    extent = viewer.layers.get_extent([layer])
    unit = pint.get_application_registry().Quantity(1, (extent.units or layer.units)[-1])
    shown_in = (viewer.layers.extent.units or [unit.units])[-1]
    box = extent.world if corners is None else np.sort([layer.data_to_world(each) for each in corners], axis=0)
    low, high = box[:, -2:] * (unit.m_as(shown_in) if unit.is_compatible_with(shown_in) else 1)
    camera = viewer.scene.camera
    camera.center, camera.zoom = (low + high) / 2, 0.95 * min(viewer.canvas.size / (high - low + 1e-9))


class Panel(QWidget):
    """A form with buttons that say why they cannot run, above a `JobBar`."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__()
        self.viewer: napari.Viewer = unwrapped(viewer)
        self.shared = _shared.setdefault(self.viewer, Shared())
        self.jobs, self.hint = JobBar(), plain_label()
        self._buttons: dict[QPushButton, tuple[str, Callable[[], str]]] = {}
        self._layer_choices: weakref.WeakSet[ComboBox] = weakref.WeakSet()

        self._background_timers: list[tuple[QTimer, JobBar, int]] = []
        content, scroll = QWidget(), QScrollArea()
        self.form, column = QFormLayout(), QVBoxLayout(content)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(self.form)
        column.addStretch()
        self.form.setContentsMargins(0, 0, 0, 0)
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        scroll.setWidget(content)
        scroll.setWidgetResizable(True)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        layout = QVBoxLayout(self)
        layout.addWidget(scroll, stretch=1)
        layout.addWidget(self.hint)
        layout.addWidget(self.jobs)
        self.setMinimumWidth(365)

        self.jobs.changed.connect(self.refresh)
        self.setStyleSheet("QHeaderView::section { padding: 2px }")
        listeners = self._listeners = weakref.WeakKeyDictionary[Any, Callable[..., None]]()
        self.destroyed.connect(lambda: [event.disconnect(listener) for event, listener in listeners.items()])
        for event in (self.shared.changed, *(self.viewer.layers.events[name] for name in LAYER_LIST_EVENTS)):
            self.listen(event, self.refresh)
        self.listen(self.viewer.layers.events.removing, self.before_removal)

    def before_removal(self, _: Any = None) -> None:
        """napari sends its pending OpenGL commands as a layer goes, to whichever context is current.

        If that is not the canvas's, a layer that was added a moment before crashes the next drawing.
        """
        window: Any = self
        while window.parentWidget() is not None:
            window = window.parentWidget()
        for canvas in window.findChildren(QOpenGLWidget):
            canvas.makeCurrent()

    def listen(self, event: Any, listener: Callable[..., None]) -> None:
        """Call a method of this panel on an event of the viewer's, for as long as the panel exists."""
        if event not in self._listeners:
            event.connect(listener)
            self._listeners[event] = listener

    def wait(self) -> None:
        """For scripts: return when the running job and the updates after it have finished, and raise any error."""
        self.jobs.wait()
        for timer, jobs, milliseconds in self._background_timers:
            jobs.wait()
            if timer.isActive():
                timer.start(0)
                while timer.isActive():
                    QCoreApplication.processEvents()
                timer.setInterval(milliseconds)
                jobs.wait()

    def background_jobs(self) -> JobBar:
        """For work that keeps a view up to date. It disables no button, and shows only its errors."""
        jobs = JobBar(on_error=self.jobs.show_error)
        jobs.setParent(self)
        jobs.hide()
        return jobs

    def add_row(self, *parts: QWidget | Widget, label: str = "") -> None:
        """Put widgets side by side on a new row of the form."""
        row = QHBoxLayout()
        for part in parts:
            row.addWidget(part.native if isinstance(part, Widget) else part)
        self.form.addRow(*([label, row] if label else [row]))

    def button(
        self, text: str, action: Callable[[], object], tip: str, obstacle: Callable[[], str] = str
    ) -> QPushButton:
        """A button that is disabled, and says why, while ``obstacle()`` gives a reason."""
        button = QPushButton(text)
        button.setMinimumWidth(button.fontMetrics().horizontalAdvance(text) + 12)
        button.clicked.connect(lambda: self.attempt(action))
        self._buttons[button] = tip, obstacle
        return button

    def attempt(self, action: Callable[[], object]) -> None:
        """Do what a click asks for, and show bad input as a message."""
        try:
            action()
        except InputError as error:
            self.jobs.show_error(error)

    def require(self, button: QPushButton) -> None:
        """Give a script the reason that a disabled button gives a user."""
        if reason := self._buttons[button][1]():
            raise InputError(reason)

    def layer_choice(self, wanted: Callable[[Layer], bool], tip: str) -> ComboBox:
        """A list of the viewer's layers that `wanted` accepts."""
        layers = self.viewer.layers
        choice = ComboBox(choices=lambda _: [(layer.name, layer) for layer in layers if wanted(layer)], tooltip=tip)
        choice.native.setSizeAdjustPolicy(choice.native.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        choice.changed.connect(self._refresh_buttons)
        self._layer_choices.add(choice)
        return choice

    def delayed(self, action: Callable[[], object], milliseconds: int, background: JobBar | None = None) -> QTimer:
        """A timer that runs `action` once its restarts have stopped and the panel, or its `background`, has no job."""
        timer, jobs = QTimer(self), background or self.jobs
        if background:
            self._background_timers.append((timer, jobs, milliseconds))
        timer.setSingleShot(True)
        timer.setInterval(milliseconds)
        timer.timeout.connect(lambda: timer.start() if jobs.busy else self.attempt(action))
        return timer

    def ask_to_open(self, action: Callable[[str], object], title: str, files: str) -> None:
        if path := QFileDialog.getOpenFileName(self, title, "", files)[0]:
            action(path)

    def ask_for_folder(self, action: Callable[[str], object], title: str) -> None:
        if path := QFileDialog.getExistingDirectory(self, title):
            action(path)

    def ask_to_save(self, action: Callable[[str], object], title: str, name: str, files: str) -> None:
        if path := QFileDialog.getSaveFileName(self, title, name, files)[0]:
            action(path)

    def refresh(self) -> None:
        """Bring the lists and buttons up to date."""
        self.shared.teaching.forget_closed(self.viewer)
        for choice in list(self._layer_choices):
            choice.reset_choices()
        self._refresh_buttons()

    def _refresh_buttons(self) -> None:
        reasons = []
        for button, (tip, obstacle) in self._buttons.items():
            reasons.append(obstacle())
            reason = "A job is running." if self.jobs.busy else reasons[-1]
            button.setEnabled(not reason)
            button.setToolTip(reason or tip)
        self.hint.setText(next(filter(None, reasons), ""))
        self.hint.setVisible(bool(self.hint.text()) and not self.jobs.busy)
