"""One slide on its way to descriptors, with each costly step cached by content and settings."""

import functools
import hashlib
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import shapely

from sparsight.cache import cached
from sparsight.cluster import task_stream
from sparsight.grouping import groups
from sparsight.io.files import extension, reading
from sparsight.io.slides import dicom_slide_file
from sparsight.progress import Progress, silent
from sparsight.slides.artefacts import artefact_map
from sparsight.slides.cells import Cells, Outlines, chosen_area
from sparsight.slides.descriptors import descriptor_named, descriptor_variant
from sparsight.slides.descriptors.base import Batches, stacked
from sparsight.slides.detection import DetectionSettings, detect_cells
from sparsight.slides.marks import ARTEFACTS
from sparsight.slides.scale import assumed_mpp, estimate_mpp
from sparsight.slides.tissue import Tissue
from sparsight.workflows.slide_cases import SlideCase

if TYPE_CHECKING:  # detection alone has no use for the classifiers, which are slow to import
    from sparsight.slides.classifiers import ClassifierSettings

BLOCK_UM = 1536.0
"""Descriptors are computed and cached for the cells of a square this wide at a time."""


class OpenCase:
    """A case with its slide open. `usual_mpp` is assumed if the slide has no pixel size and fits it."""

    def __init__(self, case: SlideCase, usual_mpp: float | None = None) -> None:
        self.case, self.slide, self.usual_mpp = case, case.open(), usual_mpp

    @cached_property
    def content(self) -> str | None:
        """A digest of the slide's files, if it has any."""
        path = self.case.path
        if path is None:
            return None
        # These formats keep their pixels in other files, beside the one that names the slide.
        dicom = dicom_slide_file(path)
        folder = path.with_suffix("") if extension(path) == ".mrxs" else dicom.parent if dicom else None
        folder = path.parent if extension(path) in (".vms", ".vmu") else folder
        files = [dicom or path, *(sorted(filter(Path.is_file, folder.iterdir())) if folder else ())]
        with reading(path, "a slide"):
            return ",".join(map(_digest, files))

    def _key(self, *what: object) -> tuple[object, ...] | None:
        return None if self.content is None else (self.content, *what)

    @cached_property
    def estimated_mpp(self) -> float:
        return float(cached(self._key("scale"), lambda: {"mpp": np.array(estimate_mpp(self.slide))})["mpp"])

    @cached_property
    def tissue(self) -> Tissue:
        mpp = self.slide.mpp or assumed_mpp(self.estimated_mpp, self.usual_mpp)
        return Tissue(self.slide, mpp)

    @cached_property
    def _area(self) -> shapely.Geometry | None:
        return chosen_area(self.case.regions(self.slide), self.slide) if self.case.regions else None

    def cells(self, settings: DetectionSettings | None = None, progress: Progress = silent) -> Cells:
        """The supplied cells, or else detected ones, within the regions if there are any."""
        area = self._area
        if self.case.cells:
            supplied = self.case.cells(self.slide)
            return supplied if area is None else supplied.within(area)
        return self.detect(settings or DetectionSettings(), area, progress)

    @property
    def scale_note(self) -> str:
        """Says so if the pixel size is only an estimate."""
        return "" if self.slide.mpp else f"no pixel size: taken as {self.tissue.mpp:.2f} µm, estimated from nuclei"

    @cached_property
    def artefacts(self) -> np.ndarray:
        return cached(self._key("artefacts", self.tissue.mpp), lambda: {"map": artefact_map(self.tissue)})["map"]

    def points(self, settings: "ClassifierSettings", progress: Progress = silent) -> tuple[Cells, dict[str, int]]:
        """What a classifier with these settings looks at, and how many more were left out for each reason."""
        cells = self._keypoints() if settings.AT_KEYPOINTS else self.cells(progress=progress)
        reasons = np.zeros(len(cells), np.uint8)
        if settings.leave_out_artefacts and len(cells):
            reasons = self.tissue.look_up(self.artefacts, cells.xy[:, 1], cells.xy[:, 0], self.tissue.mpp)
        if settings.chosen_classes and not settings.AT_KEYPOINTS:
            reasons[~cells.of_classes(settings.chosen_classes)] = 255
        counts = {
            why: np.count_nonzero(reasons == value) for value, why in (ARTEFACTS | {255: "other classes"}).items()
        }
        left_out = {why: int(count) for why, count in counts.items() if count}
        return cells.take(np.flatnonzero(reasons == 0)) if left_out else cells, left_out

    def _keypoints(self) -> Cells:
        from sparsight.slides.descriptors.sift import keypoints

        xy = cached(self._key("keypoints", self.tissue.mpp), lambda: {"xy": keypoints(self.tissue)})["xy"]
        return Cells(xy) if self._area is None else Cells(xy).within(self._area)

    def detect(self, settings: DetectionSettings, area: shapely.Geometry | None, progress: Progress) -> Cells:
        def compute() -> dict[str, np.ndarray]:
            cells = detect_cells(self.tissue, settings, area, progress)
            assert cells.outlines is not None
            features = {name: cells.features[name].to_numpy() for name in cells.features}
            return {"xy": cells.xy, "vertices": cells.outlines.vertices, "starts": cells.outlines.starts, **features}

        arrays = cached(self._key("cells", self.tissue.mpp, settings, None if area is None else area.wkb), compute)
        xy, outlines = arrays.pop("xy"), Outlines(arrays.pop("vertices"), arrays.pop("starts"))
        return Cells(xy, pd.DataFrame(arrays), outlines)

    def describe(self, xy: np.ndarray, descriptor: str) -> Batches:
        """The descriptors of the cells at `xy`."""
        tissue, key = self.tissue, self._key(descriptor, descriptor_variant(descriptor), self.tissue.mpp)
        blocks = groups((xy * tissue.mpp // BLOCK_UM).astype(int))

        def describe_block(some: np.ndarray) -> np.ndarray:
            def compute() -> dict[str, np.ndarray]:
                return {"rows": stacked(descriptor_named(descriptor)(tissue, some))}

            return cached(key and (*key, hashlib.sha256(some.tobytes()).digest()), compute)["rows"]

        places = (xy[cells] for cells in blocks)
        rows = task_stream(describe_block, places) if len(blocks) > 2 else map(describe_block, places)
        return zip(blocks, rows, strict=True)


def _digest(path: Path) -> str:
    facts = path.stat()
    return _digest_of(path.absolute(), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)


@functools.lru_cache(maxsize=4096)
def _digest_of(path: Path, *stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
