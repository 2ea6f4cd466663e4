"""The Sparse code widget."""

import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import napari
import numpy as np
from magicgui.widgets import CheckBox

from sparsight.ct.classes import colour_of
from sparsight.ct.inspection import PixelCode, has_sparse_codes, pixel_code
from sparsight.plugin.ct_layers import voxel_at
from sparsight.plugin.widgets.ct_panel import CtPanel
from sparsight.plugin.widgets.gallery import Gallery
from sparsight.plugin.widgets.histogram import Histogram
from sparsight.plugin.widgets.jobs import plain_label

ATOMS_A_ROW = 6


class SparseCodeWidget(CtPanel):
    """Shows how a pixel is made of the model's atoms, class by class, and the atoms themselves."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(viewer)
        self.code: PixelCode | None = None
        self.picking = CheckBox(text="Click a pixel", value=True, tooltip="Clicks count while no brush is in use.")
        self.centre_button = self.button(
            "Middle of the view", self._inspect_centre, "Code the pixel in the middle.", self._needs_dictionary
        )
        self.histogram = Histogram("The weight of each atom, in the colour of its class.")
        self.shares, self.caption = plain_label(), plain_label()
        self.atoms = Gallery("Each class's atoms, with those that the pixel uses first.")
        self.atoms.setFixedHeight(310)
        self.add_row(self.picking, self.centre_button)
        for each in (self.histogram, self.shares, self.atoms, self.caption):
            self.form.addRow(each)
        panel, callbacks = weakref.ref(self), self.viewer.mouse_drag_callbacks

        def on_click(viewer: napari.Viewer, event: Any) -> Iterator[None]:
            pressed = np.array(event.pos)
            yield
            while event.type == "mouse_move":
                yield
            if (alive := panel()) and np.abs(event.pos - pressed).max() < 4:
                alive._clicked(event.position)

        callbacks.append(on_click)
        self.destroyed.connect(lambda: on_click in callbacks and callbacks.remove(on_click))
        self.refresh()

    def inspect(self, point: Sequence[float]) -> None:
        """Code the pixel at a position in the viewer, into `code`."""
        self.require(self.centre_button)
        model, voxel = self.shared.ct_model, voxel_at(self.image.value, point)
        self.start_on_region(
            lambda scan, region, _: pixel_code(model.segmenter, scan, region, voxel),
            lambda _, code: self._show(code, model.classes),
        )

    def _show(self, code: PixelCode, classes: dict[int, str]) -> None:
        self.code, order = code, np.argsort(code.atom_labels, kind="stable")
        colours = np.array([(*colour_of(value, classes), 255) for value in code.atom_labels[order]]) / 255
        self.histogram.show_counts(code.weights[order], colours)
        self.shares.setText(
            "On the atoms of " + ", ".join(f"{name} {share:.0%}" for name, share in code.shares(classes).items())
        )
        rows = []
        for value, name in classes.items():
            own = sorted(np.flatnonzero(code.atom_labels == value), key=lambda atom: -code.weights[atom])
            pictures = [_framed(code.pictures[atom], colour_of(value, classes), code.weights[atom] > 0) for atom in own]
            rows += [(name, pictures[start : start + ATOMS_A_ROW]) for start in range(0, len(own), ATOMS_A_ROW)]
        self.atoms.show_rows(rows)
        what = (
            "its patch"
            if code.pictures_are_atoms
            else "the place on this slice that uses it most, or black if none does"
        )
        self.caption.setText(f"Each atom is shown as {what}. Those in the pixel's code have a frame.")

    def _clicked(self, point: Sequence[float]) -> None:
        is_looking = getattr(self.viewer.layers.selection.active, "mode", "pan_zoom") == "pan_zoom"
        if self.picking.value and is_looking and not self.visibleRegion().isEmpty() and self.centre_button.isEnabled():
            self.attempt(lambda: self.inspect(point))

    def _inspect_centre(self) -> None:
        point = np.array(self.viewer.dims.point)
        point[list(self.viewer.dims.displayed)[-2:]] = self.viewer.scene.camera.center[-2:]
        self.inspect(point.tolist())

    def _needs_dictionary(self) -> str:
        model = self.shared.ct_model
        return self.needs_model() or ("" if has_sparse_codes(model.segmenter) else f"{model.method} has no dictionary.")


def _framed(grey: np.ndarray, colour: tuple[int, ...], is_used: bool) -> np.ndarray:
    rgb, width = np.dstack([grey] * 3), max(1, len(grey) // 14)
    if is_used:
        rgb[:width] = rgb[-width:] = rgb[:, :width] = rgb[:, -width:] = colour
    return rgb
