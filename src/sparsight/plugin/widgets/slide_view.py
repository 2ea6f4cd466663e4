"""One classified slide in the viewer, with its histogram and its gallery of cells."""

import napari
import numpy as np
from magicgui.widgets import ComboBox
from napari.layers import Image, Layer
from qtpy.QtWidgets import QFormLayout, QWidget

from sparsight.io.files import stem
from sparsight.plugin import slide_layers as layers
from sparsight.plugin.derived import EVIDENCE, LEFT_OUT, derived, derived_from, remove_layers
from sparsight.plugin.evidence import BY_CODE, BY_WEIGHT, code_colours, colour_cells, show_left_out
from sparsight.plugin.readers import add_layer_data
from sparsight.plugin.slide_results import show_cells
from sparsight.plugin.widgets.gallery import Gallery
from sparsight.plugin.widgets.histogram import Histogram
from sparsight.plugin.widgets.jobs import plain_label
from sparsight.plugin.widgets.panel import look_at
from sparsight.slides.evidence import CodeExamples, with_evidence
from sparsight.slides.slide import Slide
from sparsight.workflows.slide_cases import SlideCase
from sparsight.workflows.slide_classifying import Classified

CLOSE_UP_UM = 60


class SlideView(QWidget):
    """Shows the slide that is chosen in the classifier's table."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__()
        self.viewer = viewer
        self.classified: Classified | None = None
        self.examples: list[CodeExamples] = []
        self._opened: Image | None = None
        self._shown: Image | None = None
        self.colour_by = ComboBox(
            choices=[BY_CODE, BY_WEIGHT], tooltip="By weight, red is for the winner, blue against."
        )
        self.summary, self.histogram = plain_label(), Histogram("How many of the slide's cells have each code.")
        self.gallery = Gallery(
            "Each code with the log odds that its cells add to the winner's lead. Click a cell to go to it."
        )
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(self.summary)
        form.addRow("Colour cells by", self.colour_by.native)
        form.addRow(self.histogram)
        form.addRow(self.gallery)
        self.colour_by.changed.connect(self._colour)
        self.gallery.cellClicked.connect(self.go_to_cell)
        self.hide()

    def show_slide(
        self, case: SlideCase, slide: Slide, classified: Classified | None, examples: list[CodeExamples]
    ) -> None:
        self._close_last_slide()
        image = next((each for each in self.viewer.layers if _shows(each, case)), None)
        if image is None:
            image = self._opened = add_layer_data(self.viewer, layers.slide_layer(slide, stem(case.name), case.path))
        look_at(self.viewer, image)
        self._shown, self.classified, self.examples = image, classified, examples
        self.summary.setText(classified.note if classified else "")
        if classified and classified.artefacts is not None and classified.artefacts.any():
            show_left_out(self.viewer, image, classified.artefacts, classified.tissue.mpp)
        if classified and (verdict := classified.verdict):
            show_cells(self.viewer, image, with_evidence(classified.cells, verdict), f"{image.name} evidence", EVIDENCE)
            odds = ", ".join(f"{name} {value:.2f}" for name, value in verdict.probabilities.items())
            self.summary.setText("; ".join(filter(None, [odds, f"{len(classified.cells)} cells", classified.note])))
        self.gallery.show_rows([(f"code {each.code}\n{each.weight:+.2f}", each.pictures) for each in examples])
        self._colour()
        self.setVisible(classified is not None)

    def go_to_cell(self, row: int, column: int) -> None:
        """Zoom in on a cell of the gallery."""
        image, xy = self._shown, self.examples[row].xy
        if self.classified and image in self.viewer.layers and column < len(xy):
            reach = CLOSE_UP_UM / 2 / self.classified.tissue.mpp
            look_at(self.viewer, image, layers.to_rows_and_columns(xy[column]) + np.array([[-reach], [reach]]))

    def _close_last_slide(self) -> None:
        """Remove the layers that the last choice opened, unless the user has worked on that slide."""
        done = [
            layer for role in (EVIDENCE, LEFT_OUT) if (layer := derived(self.viewer, self._shown, role)) is not None
        ]
        image, self._opened = self._opened, None
        if image is not None and image in self.viewer.layers:
            above = [each for each in self.viewer.layers[self.viewer.layers.index(image) + 1 :] if each not in done]
            if not any(derived_from(layer, image) or not isinstance(layer, Image) for layer in above):
                done.append(image)
        remove_layers(self.viewer, done)

    def _colour(self) -> None:
        evidence, verdict = (
            derived(self.viewer, self._shown, EVIDENCE),
            self.classified.verdict if self.classified else None,
        )
        if verdict is None:
            self.histogram.show_counts(np.zeros(0), np.zeros((0, 4)))
            return
        colours = code_colours(verdict, self.colour_by.value)
        self.histogram.show_counts(verdict.histogram, colours)
        if evidence is not None:
            colour_cells(evidence, colours)


def _shows(layer: Layer, case: SlideCase) -> bool:
    return layers.is_slide(layer) and (
        layer.metadata.get(layers.PATH) == case.path if case.path else layer.name == case.name
    )
