"""The Cells widget."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
import shapely
from magicgui.widgets import CheckBox, ComboBox, FloatSpinBox
from napari.layers import Image, Layer, Points, Shapes

from sparsight.errors import InputError, naming
from sparsight.io.cells import CELL_FILES, read_cells, write_cells
from sparsight.io.files import PathLike, stem
from sparsight.io.slides import SLIDES
from sparsight.plugin import slide_layers as layers
from sparsight.plugin.derived import CELLS, STAND_INS, derived, derived_from
from sparsight.plugin.readers import slide_layer_data
from sparsight.plugin.slide_results import new_cell_layers, show_cells, show_outlines
from sparsight.plugin.widgets.forms import SettingsForm, folded
from sparsight.plugin.widgets.panel import Panel, look_at
from sparsight.progress import Progress
from sparsight.slides.cells import Cells, chosen_area
from sparsight.slides.detection import DetectionSettings
from sparsight.slides.slide import PLAUSIBLE_MPP
from sparsight.workflows.slide_cases import SlideCase
from sparsight.workflows.slide_steps import OpenCase

SLIDE_FILES = f"Slides ({' '.join('*' + each for each in (*SLIDES, '.dcm'))})"
VIEW, REGION, WHOLE = "in the view", "in a region", "on the whole slide"
MOST_OUTLINES = 3000


class CellsWidget(Panel):
    """Detects a slide's nuclei, or attaches cells from another program."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(viewer)
        self.image = self.layer_choice(layers.is_slide, "The slide to work on.")
        self.mpp = FloatSpinBox(min=0, max=PLAUSIBLE_MPP[1], step=0.001, tooltip="If unknown, it is estimated.")
        self.mpp.native.setSpecialValueText("unknown")
        self.mpp.native.setKeyboardTracking(False)
        self.scope = ComboBox(choices=[VIEW, REGION, WHOLE], tooltip="Where to look for nuclei.")
        self.shapes = self.layer_choice(lambda layer: isinstance(layer, Shapes), "Its closed shapes are the region.")
        self.outlines = CheckBox(text="Outline cells when zoomed in", value=True, tooltip="Draws what is in view.")
        self.settings = SettingsForm(DetectionSettings())

        button, cell_files = self.button, f"Cells ({' '.join('*' + each for each in CELL_FILES)})"
        self.detect_button = button("Detect", self.detect, "Find nuclei, as a new Points layer.", self._needs_scope)
        self.open_button = button(
            "Open slide…", lambda: self.ask_to_open(self.open, "Open a slide", SLIDE_FILES), "A whole slide, or a tile."
        )
        self.attach_button = button(
            "Attach cell file…",
            lambda: self.ask_to_open(self.attach, "Attach cells or regions", cell_files),
            "From QuPath, CellViT, HoVer-Net, Aperio, ASAP, a table or a label image.",
            self._needs_slide,
        )
        self.save_button = button(
            "Save cells…",
            lambda: self.ask_to_save(self.save, "Save cells", "cells.geojson", "GeoJSON (*.geojson);;CSV (*.csv)"),
            "As GeoJSON for QuPath, or as a table.",
            self._needs_cells,
        )
        self.add_row(self.image, self.open_button, label="Slide")
        self.add_row(self.mpp, label="Pixel (µm)")
        self.add_row(self.shapes, label="Region")
        self.add_row(self.detect_button, self.scope)
        self.add_row(self.attach_button, self.save_button)
        self.add_row(self.outlines)
        self.add_row(folded("Settings", self.settings))

        self._redraw = self.delayed(self.draw_outlines, 200)
        camera = self.viewer.scene.camera
        for event in (camera.events.zoom, camera.events.center):
            self.listen(event, self._moved)
        self.outlines.changed.connect(self._moved)
        self.scope.changed.connect(self.refresh)
        self.image.changed.connect(self._show_mpp)
        self.mpp.changed.connect(self._rescale)
        self.refresh()
        self._show_mpp()

    def open(self, path: PathLike) -> None:
        """Open a slide or a tile."""

        def show(image: Layer) -> None:
            self.image.value = self.viewer.add_layer(image)
            look_at(self.viewer, self.image.value)

        self.jobs.start(lambda _: Layer.create(*slide_layer_data(path)), show)

    def detect(self) -> None:
        """Detect nuclei where `scope` says."""
        self.require(self.detect_button)
        image = self.image.value
        slide, settings = layers.slide_of(image), DetectionSettings.create(changes=self.settings.values())
        case, area = SlideCase(image.name, lambda: slide, path=image.metadata.get(layers.PATH)), self._area(image)

        def find(progress: Progress) -> tuple[Cells, str]:
            with naming(case.name):
                opened = OpenCase(case)
                return opened.detect(settings, area, progress), opened.scale_note

        self._show_in_time(find, f"{image.name} cells")

    def attach(self, path: PathLike) -> None:
        """Show a file's cells and regions on the slide."""
        self.require(self.attach_button)
        slide = layers.slide_of(self.image.value)
        self._show_in_time(lambda _: (read_cells(path, slide), ""), stem(path))

    def save(self, path: PathLike) -> None:
        """Write the slide's cells, as they are now, to ``.geojson`` or ``.csv``."""
        self.require(self.save_button)
        image = self.image.value
        cells, origin = (
            layers.cells_now(derived(self.viewer, image, CELLS), image),
            layers.slide_of(image).bounds_origin,
        )
        self.jobs.start(lambda _: write_cells(path, cells(), origin), lambda _: f"Saved {Path(path).name}")

    def draw_outlines(self) -> None:
        """Outline the cells in view, unless they are too many to make out."""
        image = self.image.value
        points: Points | None = derived(self.viewer, image, CELLS)
        shown = None
        if points is not None and self.outlines.value:
            rows = layers.rows_within(points, layers.visible_area(self.viewer, image))
            if len(rows) <= MOST_OUTLINES:
                shown = layers.cells_from(points.data[rows], points.features.iloc[rows], points.metadata)
        if image is not None:
            show_outlines(self.viewer, image, shown)

    def _show_in_time(self, find: Callable[[Progress], tuple[Cells, str]], name: str) -> None:
        """Start a job that gives cells and a note, and put them on the slide when it ends."""
        image = self.image.value
        slide = layers.slide_of(image)

        def run(progress: Progress) -> tuple[dict[str, Layer], list[str]]:
            cells, note = find(progress)
            made = new_cell_layers(cells, name, slide)
            hidden = f"to edit them, show the layer {name}" * (STAND_INS[CELLS] in made)
            said = [f"{len(cells)} cells", f"{len(cells.regions)} regions" * bool(cells.regions), note, hidden]
            return made, said

        def show(result: tuple[dict[str, Layer], list[str]]) -> str:
            if image not in self.viewer.layers:
                return f"{image.name} was closed."
            show_cells(self.viewer, image, result[0])
            self.draw_outlines()
            return "; ".join(filter(None, result[1]))

        self.jobs.start(run, show)

    def _area(self, image: Image) -> shapely.Geometry | None:
        if self.scope.value != REGION:
            return layers.visible_area(self.viewer, image) if self.scope.value == VIEW else None
        if not (regions := layers.regions_of(self.shapes.value, image)):
            raise InputError(f"{self.shapes.value.name}: draw a polygon, a rectangle or an ellipse in it")
        return chosen_area(regions, layers.slide_of(image))

    def _moved(self, _: Any = None) -> None:
        self._redraw.start()

    def _show_mpp(self) -> None:
        with self.mpp.changed.blocked():
            self.mpp.value = (self.image.value is not None and layers.mpp_of(self.image.value)) or 0

    def _rescale(self) -> None:
        """Give the slide the pixel size that was typed, and keep what lies on it in place."""
        image = self.image.value
        if image is not None:
            on_it: list[Layer] = [each for each in self.viewer.layers if derived_from(each, image)]
            for layer in (image, *on_it):
                for name, value in layers.microns(self.mpp.value).items():
                    setattr(layer, name, value)
            look_at(self.viewer, image)

    def _needs_slide(self) -> str:
        return "" if self.image.value is not None else "Open a slide first."

    def _needs_scope(self) -> str:
        no_region = self.scope.value == REGION and self.shapes.value is None
        return self._needs_slide() or ("Draw the region in a Shapes layer." if no_region else "")

    def _needs_cells(self) -> str:
        return (
            "" if derived(self.viewer, self.image.value, CELLS) is not None else "Detect or attach cells to save them."
        )
