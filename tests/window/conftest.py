import napari
import pytest
from qtpy.QtCore import Qt


@pytest.fixture
def viewer(qtbot):
    window = napari.Viewer()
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
