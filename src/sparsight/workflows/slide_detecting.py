"""Cells for slides in files."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparsight.io.cells import write_cells
from sparsight.io.files import PathLike, claim
from sparsight.progress import Progress, silent
from sparsight.slides.detection import DetectionSettings
from sparsight.workflows.batch import Input, Outcome, gather_inputs, run_each
from sparsight.workflows.slide_cases import SLIDE_COLUMNS, SlideCase
from sparsight.workflows.slide_steps import OpenCase


def detect_files(
    images: Iterable[PathLike],
    out: PathLike,
    *,
    mpp: float | None = None,
    settings: DetectionSettings | None = None,
    geojson: bool = False,
    progress: Progress = silent,
) -> Outcome:
    """Write ``NAME_cells.csv`` for each slide into the folder `out`, and ``NAME_cells.geojson`` if asked."""
    folder = Path(out).absolute()

    def detect_one(each: Input, name: str) -> dict[str, Any]:
        opened = OpenCase(replace(SlideCase.from_input(each, mpp), cells=None))
        cells = opened.cells(settings)
        for extension in (".csv", ".geojson")[: 1 + geojson]:
            path = folder / f"{name}_cells{extension}"
            claim(path, each.path.absolute(), opened.content)
            write_cells(path, cells, opened.slide.bounds_origin)
        return {"cell_count": len(cells), "note": opened.scale_note}

    return run_each(detect_one, gather_inputs(images, SLIDE_COLUMNS), progress, tiled=True)
