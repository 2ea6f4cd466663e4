"""One slide on its way to descriptors, with each costly step cached by content and settings."""

import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from sparsight.cache import cached
from sparsight.errors import InputError, naming
from sparsight.io.cells import read_cells
from sparsight.io.files import PathLike, extension, reading
from sparsight.io.slides import SLIDES, dicom_slide_file, read_slide
from sparsight.io.tables import numbers
from sparsight.progress import Progress, silent
from sparsight.slides.cells import Cells, Outlines, Region, chosen_area
from sparsight.slides.classifiers import ClassifierSettings
from sparsight.slides.descriptors import descriptor_named, descriptor_variant
from sparsight.slides.descriptors.base import Batches, stacked
from sparsight.slides.detection import DetectionSettings, detect_cells
from sparsight.slides.scale import assumed_mpp, estimate_mpp
from sparsight.slides.slide import Slide
from sparsight.slides.tissue import Tissue
from sparsight.workflows.batch import Input

SLIDE_COLUMNS = ("label", "cells", "regions", "group", "patient", "mpp")
MOST_CACHED_CELLS = 2000
"""The descriptors of up to so many cells of a slide are cached, and training looks at no more."""


@dataclass(frozen=True)
class SlideCase:
    """A slide, and what the user has said about it.

    Attributes
    ----------
    open : callable
        Opens the slide.
    cells, regions : callable, optional
        Give cells that take the place of detection, and regions that limit the cells, on the open slide.
    path : Path, optional
        The slide's file. Only slides from files are cached.
    """

    name: str
    open: Callable[[], Slide]
    label: str = ""
    cells: Callable[[Slide], Cells] | None = None
    regions: Callable[[Slide], tuple[Region, ...]] | None = None
    path: Path | None = None
    columns: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_input(cls, each: Input, mpp: float | None = None) -> "SlideCase":
        """From a path or a cohort's row, whose own ``mpp`` comes before the one given here."""

        def open_slide() -> Slide:
            with naming(each.path):
                text = each.row.get("mpp")
                own = numbers(pd.Series([text], [each.line], name="mpp"))[0] if text else np.nan
            return read_slide(each.path, mpp if np.isnan(own) else float(own))

        cells, regions = each.file("cells"), each.file("regions")
        return cls(
            each.given,
            open_slide,
            each.row.get("label", ""),
            partial(read_cells, cells) if cells else None,
            partial(_read_regions, regions) if regions else None,
            each.path,
            dict(each.row),
        )


def _read_regions(path: Path, slide: Slide) -> tuple[Region, ...]:
    regions = read_cells(path, slide).regions
    if not regions:
        raise InputError(f"{path}: holds no region")
    return regions


class OpenCase:
    """A case with its slide open. `usual_mpp` is assumed if the slide has no pixel size and fits it."""

    def __init__(self, case: SlideCase, usual_mpp: float | None = None) -> None:
        self.case, self.slide, self.usual_mpp = case, case.open(), usual_mpp

    @cached_property
    def _content(self) -> str | None:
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
        return None if self._content is None else (self._content, *what)

    @cached_property
    def estimated_mpp(self) -> float:
        return float(cached(self._key("scale"), lambda: {"mpp": np.array(estimate_mpp(self.slide))})["mpp"])

    @cached_property
    def tissue(self) -> Tissue:
        return Tissue(self.slide, self.slide.mpp or assumed_mpp(self.estimated_mpp, self.usual_mpp))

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

    def points(self, settings: ClassifierSettings, progress: Progress = silent) -> Cells:
        """What a classifier with these settings looks at: the cells, or for some the image's keypoints."""
        if not settings.AT_KEYPOINTS:
            return self.cells(progress=progress)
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
        """The descriptors of the cells at `xy`, in one cached batch if they are few."""
        if len(xy) > MOST_CACHED_CELLS:
            return descriptor_named(descriptor)(self.tissue, xy)

        def compute() -> dict[str, np.ndarray]:
            return {"rows": stacked(descriptor_named(descriptor)(self.tissue, xy))}

        key = self._key(descriptor, descriptor_variant(descriptor), self.tissue.mpp, xy.tobytes())
        return iter([(np.arange(len(xy)), cached(key, compute)["rows"])])


def _digest(path: Path) -> str:
    facts = path.stat()
    return _digest_of(path.absolute(), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)


@functools.lru_cache(maxsize=4096)
def _digest_of(path: Path, *stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_cases(folder: PathLike) -> list[SlideCase]:
    """The slides anywhere below a folder, without labels. A folder of DICOM files is one slide."""
    files = sorted(path for path in Path(folder).rglob("*") if path.is_file() and not path.name.startswith("."))
    paths = [path for path in files if extension(path) in SLIDES]
    paths += filter(dicom_slide_file, sorted({path.parent for path in files if extension(path) == ".dcm"}))
    if not paths:
        raise InputError(f"{folder}: holds no slide")
    return [SlideCase.from_input(Input(str(path), path)) for path in paths]
