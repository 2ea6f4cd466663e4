"""One classified slide in the viewer, with its histogram and its gallery of cells."""

from dataclasses import dataclass
from typing import Self

import napari
import numpy as np
from magicgui.widgets import ComboBox
from napari.layers import Image, Layer
from qtpy.QtWidgets import QFormLayout, QWidget

from sparsight.io.files import stem
from sparsight.plugin import slide_layers as layers
from sparsight.plugin.derived import EVIDENCE, LEFT_OUT, STAND_INS, derived, derived_from, remove_layers
from sparsight.plugin.evidence import BY_CODE, BY_WEIGHT, code_colours, colour_cells, show_left_out
from sparsight.plugin.slide_results import new_cell_layers, show_cells
from sparsight.plugin.widgets.gallery import Gallery
from sparsight.plugin.widgets.histogram import Histogram
from sparsight.plugin.widgets.jobs import plain_label
from sparsight.plugin.widgets.panel import look_at
from sparsight.slides.evidence import CodeExamples, code_examples, with_evidence
from sparsight.workflows.slide_cases import SlideCase
from sparsight.workflows.slide_classifying import Classified

CLOSE_UP_UM = 60


@dataclass(frozen=True, eq=False)
class View:
    """All that `SlideView` shows of a slide, which can be made ready in any thread."""

    case: SlideCase
    image: Layer
    classified: Classified | None
    examples: list[CodeExamples]
    evidence: dict[str, Layer]

    @classmethod
    def of(cls, case: SlideCase, classified: Classified | None) -> Self:
        slide = classified.tissue.slide if classified else case.open()
        image = Layer.create(*layers.slide_layer(slide, stem(case.name), case.path))
        if classified is None or (verdict := classified.verdict) is None:
            return cls(case, image, classified, [], {})
        evidence = new_cell_layers(with_evidence(classified.cells, verdict), f"{image.name} evidence", slide, EVIDENCE)
        return cls(case, image, classified, code_examples(classified.tissue, classified.cells, verdict), evidence)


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

    def show_slide(self, view: View) -> None:
        self._close_last_slide()
        classified, examples = view.classified, view.examples
        image = next((each for each in self.viewer.layers if _shows(each, view.case)), None)
        if image is None:
            image = self._opened = self.viewer.add_layer(view.image)
        look_at(self.viewer, image)
        self._shown, self.classified, self.examples = image, classified, examples
        self._colour_histogram()
        self.summary.setText(classified.note if classified else "")
        if classified and classified.artefacts is not None and classified.artefacts.any():
            show_left_out(self.viewer, image, classified.artefacts, classified.tissue.mpp)
        if classified and (verdict := classified.verdict):
            colour_cells(view.evidence[EVIDENCE], self.histogram.colours)
            show_cells(self.viewer, image, view.evidence)
            odds = ", ".join(f"{name} {value:.2f}" for name, value in verdict.probabilities.items())
            self.summary.setText("; ".join(filter(None, [odds, f"{len(classified.cells)} cells", classified.note])))
        self.gallery.show_rows([(f"code {each.code}\n{each.weight:+.2f}", each.pictures) for each in examples])
        self.setVisible(classified is not None)

    def go_to_cell(self, row: int, column: int) -> None:
        """Zoom in on a cell of the gallery."""
        image, xy = self._shown, self.examples[row].xy
        if self.classified and image in self.viewer.layers and column < len(xy):
            reach = CLOSE_UP_UM / 2 / self.classified.tissue.mpp
            look_at(self.viewer, image, layers.to_rows_and_columns(xy[column]) + np.array([[-reach], [reach]]))

    def _close_last_slide(self) -> None:
        """Remove the layers that the last choice opened, unless the user has worked on that slide."""
        roles = STAND_INS[EVIDENCE], EVIDENCE, LEFT_OUT
        done = [layer for role in roles if (layer := derived(self.viewer, self._shown, role)) is not None]
        image, self._opened = self._opened, None
        if image is not None and image in self.viewer.layers:
            above = [each for each in self.viewer.layers[self.viewer.layers.index(image) + 1 :] if each not in done]
            if not any(derived_from(layer, image) or not isinstance(layer, Image) for layer in above):
                done.append(image)
        remove_layers(self.viewer, done)

    def _colour(self) -> None:
        self._colour_histogram()
        if (evidence := derived(self.viewer, self._shown, EVIDENCE)) is not None:
            colour_cells(evidence, self.histogram.colours)

    def _colour_histogram(self) -> None:
        if self.classified and (verdict := self.classified.verdict):
            self.histogram.show_counts(verdict.histogram, code_colours(verdict, self.colour_by.value))
        else:
            self.histogram.show_counts(np.zeros(0), np.zeros((0, 4)))


def _shows(layer: Layer, case: SlideCase) -> bool:
    return layers.is_slide(layer) and (
        layer.metadata.get(layers.PATH) == case.path if case.path else layer.name == case.name
    )
