"""What the CT widgets share."""

from collections.abc import Callable
from typing import Any

import napari
import numpy as np
from napari.layers import Image, Labels, Layer

from sparsight.ct.model import CtModel
from sparsight.ct.scan import Scan
from sparsight.errors import naming
from sparsight.io.files import PathLike
from sparsight.io.models import load_model
from sparsight.plugin.ct_layers import scan_of
from sparsight.plugin.ct_results import region_in, region_now, show_region
from sparsight.plugin.derived import DISTANCE, DOUBT, LEFT_OUT, PREVIEW, REGION, derived, is_derived, keeping_selection
from sparsight.plugin.widgets.jobs import JobBar
from sparsight.plugin.widgets.panel import MODEL_FILES, Panel
from sparsight.progress import Progress, stage


def is_scan(layer: Layer) -> bool:
    grey = isinstance(layer, Image) and not layer.rgb and not layer.multiscale
    return grey and layer.ndim <= 3 and not is_derived(layer, DISTANCE, DOUBT)


def is_labels(layer: Layer) -> bool:
    return isinstance(layer, Labels) and not is_derived(layer, REGION, PREVIEW, LEFT_OUT)


class CtPanel(Panel):
    """A panel that works on the scan chosen in `image`."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(viewer)
        self.image = self.layer_choice(is_scan, "The head CT to work on.")
        self.add_row(self.image, label="Scan")
        self.listen(self.shared.show_scan, self._choose_scan)

    def _choose_scan(self, event: Any) -> None:
        self.image.value = event.image

    def needs_model(self) -> str:
        return self.needs_scan() or ("" if self.shared.ct_model else "Train or load a model first.")

    def needs_scan(self) -> str:
        return "" if self.image.value is not None else "Open a head CT first."

    def start_on_region(
        self,
        work: Callable[[Scan, np.ndarray, Progress], Any],
        then: Callable[[Image, Any], object],
        jobs: JobBar | None = None,
    ) -> None:
        """Run a job on the scan and its candidate region, which is found and shown if there is none yet."""
        image = self.image.value
        name, scan, painted = image.name, scan_of(image), region_now(self.viewer, image)

        def run(progress: Progress) -> tuple[np.ndarray, Any]:
            with naming(name):
                region = region_in(painted, scan, stage(progress, 0, 0.2))
                return region, work(scan, region, stage(progress, 0.2, 1))

        def show(result: tuple[np.ndarray, Any]) -> object:
            if image not in self.viewer.layers:
                return f"{name} was closed."
            if painted is None and derived(self.viewer, image, REGION) is None:
                with keeping_selection(self.viewer):
                    show_region(self.viewer, image, result[0])
            return then(image, result[1])

        (jobs or self.jobs).start(run, show)

    def follow_edits(self, layer: Labels, listener: Callable[..., None]) -> None:
        """Call `listener` when a layer may have changed. Undo sends no paint event, but it redraws."""
        self.listen(layer.events.paint, listener)
        self.listen(layer.events.set_data, listener)

    def load_model(self, path: PathLike) -> None:
        """Make a saved model the one that all CT widgets use."""
        self.jobs.start(lambda _: load_model(path, CtModel), self.use_model)

    def use_model(self, model: CtModel) -> str:
        self.shared.ct_model = model
        return f"Model ready: {model}"

    def load_model_button(self) -> Any:
        return self.button(
            "Load model…", lambda: self.ask_to_open(self.load_model, "Load a model", MODEL_FILES), "Use a saved model."
        )
