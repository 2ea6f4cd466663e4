"""The Distance transform widget."""

from typing import Any, NamedTuple

import napari
import numpy as np
from magicgui.widgets import CheckBox
from napari.layers import Image

from sparsight.ct.distance import distance_transform
from sparsight.ct.scan import Scan
from sparsight.plugin.ct_layers import as_in_layer, layer_grid, placement_of
from sparsight.plugin.ct_results import region_now
from sparsight.plugin.derived import DISTANCE, REGION, assign, derived
from sparsight.plugin.snapshots import Frozen
from sparsight.plugin.widgets.ct_panel import CtPanel
from sparsight.progress import Progress
from sparsight.threads import thread_map


class _Measured(NamedTuple):
    """A distance, with the `region` that it is of and the region's layer as it was `painted` then."""

    painted: Frozen | None
    region: Frozen
    distance: np.ndarray
    deepest_mm: float


class DistanceWidget(CtPanel):
    """Shows each pixel's distance in mm from the edge of the candidate region, and follows edits to it."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(viewer)
        self.follow = CheckBox(text="Follow edits", value=True, tooltip="Update the slices that you repaint.")
        self.show_button = self.button(
            "Show distance", self.show_distance, "Distance in mm from the region's edge.", self.needs_scan
        )
        self.add_row(self.follow, self.show_button)
        self._last: tuple[Image, _Measured] | None = None
        self._update = self.delayed(self._follow_edits, 100)
        self.follow.changed.connect(self._edited)
        self.refresh()

    def show_distance(self) -> None:
        """Compute the distance, only on the slices whose region has changed since the last time."""
        self.require(self.show_button)
        last = self._last[1] if self._last and self._last[0] is self.image.value else None
        painted = region_now(self.viewer, self.image.value)

        def measure(scan: Scan, region: np.ndarray, progress: Progress) -> _Measured:
            now, distance = Frozen.of(region), last.distance.copy() if last else np.zeros(region.shape, np.float32)
            changed = now.changed_since(last.region) if last else range(len(region))
            planes = thread_map(
                lambda z: distance_transform(region[z], scan.grid.pixel_mm), changed, progress, "Measuring"
            )
            for z, plane in zip(changed, planes, strict=True):
                distance[z] = plane
            return _Measured(painted.values if painted else None, now, distance, float(distance.max()))

        self.start_on_region(measure, self._show)

    def _show(self, image: Image, measured: _Measured) -> str:
        self._last = image, measured
        data, deepest = as_in_layer(measured.distance, layer_grid(image), image.data.shape), measured.deepest_mm
        if layer := derived(self.viewer, image, DISTANCE):
            layer.data = data
        else:
            options = {"colormap": "magma", "blending": "additive", "opacity": 0.7, "rgb": False} | placement_of(image)
            layer = Image(data, name=f"{image.name} distance (mm)", contrast_limits=(0, max(deepest, 1)), **options)
            assign(self.viewer, layer, image, DISTANCE)
            self.viewer.add_layer(layer)
            self.viewer.layers.selection.active = derived(self.viewer, image, REGION)
        if region := derived(self.viewer, image, REGION):
            self.follow_edits(region, self._edited)
        return f"The deepest point is {deepest:.1f} mm from the edge."

    def _edited(self, _: Any = None) -> None:
        self._update.start()

    def _follow_edits(self) -> None:
        image = self.image.value
        shown = derived(self.viewer, image, DISTANCE) is not None
        if self.follow.value and shown and self._last and self._last[0] is image:
            region = region_now(self.viewer, image)
            if region is not None and region.values != self._last[1].painted:
                self.show_distance()
