"""A study in a viewer: one scan's layers at a time, saved as they change. No Qt."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer

from sparsight.ct.classes import DEFAULT_CLASSES
from sparsight.plugin.ct_layers import PROVENANCE, scan_layer, scan_of
from sparsight.plugin.ct_results import show_labels, show_region, show_strokes
from sparsight.plugin.derived import assign, derived, derived_from, has_role, remove_layers
from sparsight.plugin.readers import add_layer_data
from sparsight.plugin.snapshots import Snapshot
from sparsight.plugin.teaching import Pair, Teaching
from sparsight.threads import Result
from sparsight.workflows.study import REGION, RESULT, ROLES, STROKES, Study, Work


class OpenStudy:
    """The study's files are touched by one thread only, in order, which finishes even if napari closes."""

    def __init__(self, viewer: ViewerModel, teaching: Teaching, study: Study) -> None:
        self.viewer, self.teaching, self.study = viewer, teaching, study
        self.index, self._image = 0, None
        self._files = ThreadPoolExecutor(1)
        self._saved_before_removal = False

    @property
    def image(self) -> Image | None:
        """The scan on show, unless the user has closed it."""
        return self._image if self._image is not None and self._image in self.viewer.layers else None

    def in_turn(self, action: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """Run something on the study's files, after all that was asked for before."""
        if threading.main_thread().is_alive():
            return self._files.submit(action, *arguments)
        done: Future[Result] = Future()  # Python is exiting: the thread has finished its work, and takes no more
        done.set_result(action(*arguments))
        return done

    def show(self, index: int, work: Work) -> None:
        """Put a scan's layers in place of the last one's."""
        self.save()
        self._saved_before_removal, earlier = True, self._own_layers()
        # The viewer is never left empty, which would reset its sliders and flash its welcome screen.
        image = add_layer_data(self.viewer, scan_layer(work.scan, self.study.name(index)))
        remove_layers(self.viewer, earlier)
        image.name = self.study.name(index)
        for role, labels in work.layers.items():
            classes = labels.classes or DEFAULT_CLASSES
            if role == STROKES:
                layer = show_strokes(self.viewer, image, labels.values, classes)
            elif role == REGION:
                layer = show_region(self.viewer, image, labels.values, work.painted[role])
            else:
                layer = show_labels(self.viewer, image, role, labels.values, classes, painted=work.painted[role])
            layer.metadata[PROVENANCE] = labels.provenance
            if role in work.taught:
                self.teaching.add(Pair(image, layer, role == RESULT and not self.study.is_accepted(index)))
        self.index, self._image, self._saved_before_removal = index, image, False

    def close_scan(self) -> None:
        """Save the scan's layers and remove them. Any others stay."""
        self.save()
        earlier, self._image = self._own_layers(), None
        remove_layers(self.viewer, earlier)

    def _own_layers(self) -> list[Layer]:
        image = self._image
        return [
            each for each in self.viewer.layers if image is not None and (each is image or derived_from(each, image))
        ]

    def save(self, accept: bool = False) -> Future[None]:
        """Copy the layers as they are now, and write them in turn."""
        image, self._saved_before_removal = self.image, False
        if image is None:
            return self.in_turn(lambda: None)
        for pair in self.teaching.pairs:
            if pair.image is image and not has_role(pair.labels) and derived(self.viewer, image, STROKES) is None:
                assign(self.viewer, pair.labels, image, STROKES)  # one from the New Labels button is kept too
        layers: dict[str, Labels] = {
            role: found for role in ROLES if (found := derived(self.viewer, image, role)) is not None
        }
        taken = {layer: Snapshot.of(layer, image) for layer in layers.values()}
        taught = tuple(
            role for role, layer in layers.items() if any(layer is pair.labels for pair in self.teaching.pairs)
        )
        index, scan, lesson = self.index, scan_of(image), self.teaching.lesson(image, taken)

        def write() -> None:
            labels = {role: taken[layer].labels() for role, layer in layers.items()}
            painted = {role: marks for role, layer in layers.items() if (marks := taken[layer].painted()) is not None}
            self.study.save(index, Work(scan, labels, painted, taught, lesson.merged()), accept)

        return self.in_turn(write)

    def save_before_removal(self, _: Any = None) -> None:
        """A closing viewer removes its layers one by one, and only the first removal sees them all."""
        if not self._saved_before_removal:
            self.save()
            self._saved_before_removal = True

    def changed(self, _: Any = None) -> None:
        self._saved_before_removal = False
