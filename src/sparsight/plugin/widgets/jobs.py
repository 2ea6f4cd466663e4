"""Long work off the Qt thread, with progress, Cancel and errors as plain text."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from qtpy.QtCore import QCoreApplication, QEventLoop, Qt, QTimer, Signal
from qtpy.QtWidgets import QGridLayout, QLabel, QProgressBar, QPushButton, QWidget

from sparsight.errors import InputError
from sparsight.progress import Progress
from sparsight.threads import checking_in

Result = TypeVar("Result")


class Cancelled(Exception):
    """Raised inside a job, at its next step, after the user has pressed Cancel."""


class _Job:
    """What the worker and the window share. The worker touches no Qt object, so it can outlive them all."""

    def __init__(self, work: Callable[[Progress], Any], then: Callable[[Any], object]) -> None:
        self.then, self.cancelled = then, threading.Event()
        self.fraction, self.message = 0.0, "Starting"
        pool = ThreadPoolExecutor(1)
        self.future: Future[Any] = pool.submit(self._run, work)
        pool.shutdown(wait=False)

    def _run(self, work: Callable[[Progress], Any]) -> Any:
        with checking_in(self._stop_if_cancelled):
            return work(self._report)

    def _stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled

    def _report(self, fraction: float, message: str) -> None:
        self._stop_if_cancelled()
        self.fraction, self.message = fraction, message


def _cancel(jobs: list[_Job]) -> None:
    for job in jobs:
        job.cancelled.set()


def plain_label(text: str = "") -> QLabel:
    """A wrapping label in which users' text cannot act as markup."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


class JobBar(QWidget):
    """Runs one job at a time, and shows how it goes."""

    changed = Signal()

    def __init__(self, on_error: Callable[[BaseException], None] | None = None) -> None:
        super().__init__()
        self._on_error = on_error or self.show_error
        self.bar, self.cancel_button, self.status = QProgressBar(), QPushButton("Cancel"), plain_label()
        self.error: BaseException | None = None
        self._running: list[_Job] = []
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.bar, 0, 0)
        layout.addWidget(self.cancel_button, 0, 1)
        layout.addWidget(self.status, 1, 0, 1, 2)
        self._timer = QTimer(self)
        self._timer.setInterval(20)
        self._timer.timeout.connect(self._poll)
        self.cancel_button.setToolTip("Stop at the next step, and drop the result.")
        self.cancel_button.clicked.connect(self.cancel)
        running = self._running
        self.destroyed.connect(lambda: _cancel(running))
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.cancel)
        self._show_state("")

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def start(self, work: Callable[[Progress], Result], then: Callable[[Result], object]) -> None:
        """Run ``work(progress)`` in a thread, and ``then(result)`` on the Qt thread. Text from `then` is shown."""
        if self.busy:
            raise InputError("A job is running: wait for it, or cancel it.")
        self.error = None
        self._running.append(_Job(work, then))
        self._timer.start()
        self._show_state("Starting")

    def cancel(self) -> None:
        """Stop the job at its next step, and drop its result."""
        _cancel(self._running)

    def wait(self) -> None:
        """Keep the window alive until no job runs, then raise the error of the last one if it had one."""
        while self.busy:
            QCoreApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        if self.error:
            raise self.error

    def show_error(self, error: BaseException) -> None:
        self.error = error
        self._show_state(str(error) if isinstance(error, InputError) else f"Unexpected error: {error!r}")

    def _poll(self) -> None:
        job = self._running[0]
        if not job.future.done():
            self.bar.setValue(round(100 * job.fraction))
            self.status.setText("Cancelling" if job.cancelled.is_set() else job.message)
            return
        self._timer.stop()
        self._running.clear()
        try:
            said = "Cancelled." if job.cancelled.is_set() else job.then(job.future.result())
        except Exception as error:
            self._on_error(error)
            if not isinstance(error, InputError):
                raise  # for napari to show with its traceback
        else:
            self._show_state(said if isinstance(said, str) else "")

    def _show_state(self, status: str) -> None:
        self.bar.setValue(0)
        self.bar.setVisible(self.busy)
        self.cancel_button.setVisible(self.busy)
        self.status.setText(status)
        self.changed.emit()
