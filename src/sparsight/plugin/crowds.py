"""Drawing a whole slide's cells. No Qt.

napari draws every point of a layer at every step, which takes seconds for a million. So a crowded layer is added
hidden, and a second one stands in for it with the cells around the view, or with an even share of them.
"""

import weakref
from typing import Any

import numpy as np
import shapely
from napari.components import ViewerModel
from napari.layers import Image, Points

from sparsight.plugin.derived import STAND_INS, derived, is_derived
from sparsight.plugin.slide_layers import is_slide, rows_within, visible_area

MOST_DRAWN = 20_000
MARGIN = 0.25
"""As a share of the view's width. Small moves then need no new points."""

_DRAWN = "sparsight.drawn"
_GOLDEN = 0.6180339887
_followers: "weakref.WeakKeyDictionary[ViewerModel, _Follower]" = weakref.WeakKeyDictionary()


def follow_crowds(viewer: ViewerModel) -> None:
    """Keep the viewer's stand-ins up to date from now on."""
    if viewer not in _followers:
        _followers[viewer] = _Follower(viewer)


class _Follower:
    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = weakref.ref(viewer)
        for event in (viewer.scene.camera.events.zoom, viewer.scene.camera.events.center):
            event.connect(self._moved)
        viewer.layers.events.connect(self._layers_changed)

    def _moved(self, _: Any) -> None:
        self._update(always=False)

    def _layers_changed(self, event: Any) -> None:
        layer = event.value if event.type in ("inserted", "removed") else event.sources[0]
        changed = event.type in ("inserted", "removed", "visible", "data", "face_color", "size")
        if changed and isinstance(layer, Points) and is_derived(layer, *STAND_INS):
            self._update(always=True)

    def _update(self, always: bool) -> None:
        if (viewer := self._viewer()) is None:
            return
        for image in filter(is_slide, viewer.layers):
            for role, stand_in_role in STAND_INS.items():
                if (stand_in := derived(viewer, image, stand_in_role)) is not None:
                    _redraw(viewer, image, stand_in, derived(viewer, image, role), always)


def _redraw(viewer: ViewerModel, image: Image, stand_in: Points, crowd: Points | None, always: bool) -> None:
    if crowd is None or crowd.visible:
        if len(stand_in.data):
            stand_in.data = np.zeros((0, 2))
        return
    view = visible_area(viewer, image)
    area, share = stand_in.metadata.get(_DRAWN, (shapely.Polygon(), 1))
    if not always and area.contains(view) and (share == 1 or area.area < 4 * view.area):
        return
    area = view.buffer(MARGIN * view.area**0.5, join_style="mitre")
    rows = rows_within(crowd, area)
    share = min(1, MOST_DRAWN / max(len(rows), 1))
    rows = rows[rows * _GOLDEN % 1 < share]  # the same cells stay as the view moves
    stand_in.metadata[_DRAWN], stand_in.data = (area, share), crowd.data[rows]
    if len(rows):
        stand_in.face_color = stand_in.border_color = crowd.face_color[rows]
        stand_in.size = crowd.size[rows]
    stand_in.editable = False
