"""The Candidate region widget."""

import napari
import numpy as np
from magicgui.widgets import CheckBox
from napari.layers import Layer
from qtpy.QtWidgets import QInputDialog

from sparsight.ct.region import RegionSettings, candidate_region
from sparsight.errors import naming
from sparsight.io.files import PathLike
from sparsight.plugin.ct_layers import scan_of
from sparsight.plugin.ct_results import show_region
from sparsight.plugin.derived import REGION, assign, derived
from sparsight.plugin.readers import add_layers, new_scan_layers
from sparsight.plugin.snapshots import Snapshot
from sparsight.plugin.widgets.ct_panel import CtPanel, is_labels
from sparsight.plugin.widgets.forms import SettingsForm, folded
from sparsight.progress import Progress

SCAN_FILES = "Scans (*.nii *.nii.gz *.nrrd *.nhdr *.dcm);;All files (*)"


class RegionWidget(CtPanel):
    """Opens a scan, and finds the inside of its skull as a layer that can be repainted."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(viewer)
        self.add_row(
            self.button("Open file…", lambda: self.ask_to_open(self.open, "Open a scan", SCAN_FILES), "NIfTI or NRRD."),
            self.button(
                "Open DICOM folder…", lambda: self.ask_for_folder(self.open, "Open a scan"), "Subfolders are searched."
            ),
        )
        self.settings = SettingsForm(RegionSettings())
        self.live = CheckBox(text="Live preview", value=True, tooltip="Find the region again when a setting changes.")
        self.find_button = self.button(
            "Find region", self.find_region, "Your own painting in the region is kept.", self.needs_scan
        )
        self.own = self.layer_choice(is_labels, "A region that you saved or painted yourself.")
        self.use_button = self.button("Use", self.use_layer, "Make this layer the scan's region.", self._needs_layer)
        self.add_row(self.live, self.find_button)
        self.add_row(self.own, self.use_button, label="Or a layer")
        self.add_row(folded("Settings", self.settings))
        self._preview = self.delayed(self._show_preview, 150)
        self.settings.changed.connect(self._preview.start)
        self.refresh()

    def open(self, path: PathLike, series: str | None = None) -> None:
        """Open a scan. If a folder has several series and `series` names none, ask."""
        from sparsight.io.dicom import SeveralSeriesError

        def read(progress: Progress) -> list[Layer] | SeveralSeriesError:
            try:
                return new_scan_layers(path, series)
            except SeveralSeriesError as several:
                return several

        def show(result: list[Layer] | SeveralSeriesError) -> None:
            if isinstance(result, SeveralSeriesError):
                uids = {str(each): each.uid for each in result.series}
                chosen, accepted = QInputDialog.getItem(self, "Choose a series", "Series", list(uids), editable=False)
                if accepted:
                    self.open(path, uids[chosen])
            elif (layer := add_layers(self.viewer, result)) in self.image.choices:
                self.shared.show_scan(image=layer)

        self.jobs.start(read, show)

    def find_region(self) -> None:
        """Find the region with the settings shown."""
        self.require(self.find_button)
        self._preview.stop()
        image = self.image.value
        name, scan, settings = image.name, scan_of(image), RegionSettings.create(changes=self.settings.values())

        def find(progress: Progress) -> np.ndarray:
            with naming(name):
                return candidate_region(scan, settings, progress)

        def show(region: np.ndarray) -> str:
            if image not in self.viewer.layers:
                return f"{name} was closed."
            show_region(self.viewer, image, region)
            return "Paint or erase in the region layer to correct it."

        self.jobs.start(find, show)

    def use_layer(self) -> None:
        """Make the layer chosen in `own` the candidate region."""
        self.require(self.use_button)
        Snapshot.of(self.own.value, self.image.value).labels()  # refuses a layer that lies elsewhere
        assign(self.viewer, self.own.value, self.image.value, REGION)
        self.jobs.status.setText(f"The region is now {derived(self.viewer, self.image.value, REGION).name}.")
        self.shared.changed()

    def _needs_layer(self) -> str:
        return self.needs_scan() or ("" if self.own.value is not None else "No other labels layer is open.")

    def _show_preview(self) -> None:
        if self.live.value and not self.needs_scan():
            self.find_region()
