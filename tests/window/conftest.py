import functools
import gc

import napari
import pytest
from qtpy.QtCore import QCoreApplication, QEvent, Qt


@pytest.fixture(autouse=True)
def _patient_waits(qtbot, monkeypatch):
    """Software rendering on a busy machine can take longer than pytest-qt's five seconds."""
    monkeypatch.setattr(qtbot, "waitUntil", functools.partial(qtbot.waitUntil, timeout=60_000))


@pytest.fixture
def new_viewer(qtbot):
    def make():
        # A closed viewer that is collected later takes the OpenGL context from under the open one.
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        return napari.Viewer()

    return make


@pytest.fixture
def viewer(new_viewer):
    window = new_viewer()
    yield window
    window.close()


@pytest.fixture
def dock(viewer):
    return lambda name: viewer.window.add_plugin_dock_widget("napari-sparsight", name, tabify=True)[1]


@pytest.fixture
def click(qtbot):
    """Press a panel's button with the mouse, and wait for the job that it starts."""

    def press(panel, button):
        assert button.isEnabled(), button.toolTip()
        qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        panel.wait()

    return press
