"""Cells and classes for slides in files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sparsight.errors import InputError, naming
from sparsight.io.cells import write_cells
from sparsight.io.files import PathLike, refuse_to_replace
from sparsight.io.models import model_hash
from sparsight.io.tables import write_table
from sparsight.progress import Progress, silent, stage
from sparsight.slides.cells import Cells
from sparsight.slides.detection import DetectionSettings
from sparsight.slides.model import SlideModel, Verdict
from sparsight.workflows.batch import Input, Outcome, gather_inputs, run_each
from sparsight.workflows.slide_cases import SLIDE_COLUMNS, OpenCase, SlideCase


@dataclass(frozen=True, eq=False)
class Classified:
    """A slide's cells with the `verdict` on them, or with none. `note` says why, or what was assumed."""

    cells: Cells
    verdict: Verdict | None
    note: str


def scale_note(opened: OpenCase) -> str:
    """Says so if the pixel size is only an estimate."""
    return "" if opened.slide.mpp else f"no pixel size: taken as {opened.tissue.mpp:.2f} µm, estimated from nuclei"


def classify(model: SlideModel, case: SlideCase, *, any_cells: bool = False, progress: Progress = silent) -> Classified:
    """Classify one slide. Cells from another source than the model's are refused, unless `any_cells`."""
    settings = model.classifier.settings
    with naming(case.path or case.name):
        opened = OpenCase(case, model.assumed_mpp)
        cells = opened.points(settings, stage(progress, 0, 0.5))
        if len(cells) < settings.fewest_cells:
            return Classified(cells, None, f"too few cells: {len(cells)}, where {settings.fewest_cells} are needed")
        if cells.source != model.cell_source and not any_cells:
            raise InputError(
                f"has {cells.source} cells, and the model learned from {model.cell_source} ones: "
                "give it cells of that kind, or allow any cells (--any-cells)"
            )

        def batches() -> Iterator[Any]:
            done = 0
            for batch in opened.describe(cells.xy, settings.descriptor):
                done += len(batch[0])
                progress(0.5 + 0.5 * done / len(cells), "Describing cells")
                yield batch

        return Classified(cells, model.judge(batches(), len(cells)), scale_note(opened))


def result_columns(model: SlideModel, classified: Classified, name_of_model: str) -> dict[str, Any]:
    """``label``, ``p_<class>``, ``cell_count``, ``note`` and ``model``. A slide without a verdict has blanks."""
    verdict = classified.verdict
    probabilities = {f"p_{name}": round(verdict.probabilities[name], 4) if verdict else None for name in model.classes}
    facts = {"cell_count": len(classified.cells), "note": classified.note, "model": name_of_model}
    return {"label": verdict.label if verdict else "", **probabilities, **facts}


def classify_files(
    images: Iterable[PathLike],
    model: SlideModel,
    out: PathLike,
    *,
    mpp: float | None = None,
    any_cells: bool = False,
    progress: Progress = silent,
) -> Outcome:
    """Write a row for each slide to the table `out`. A cohort's own labels are kept as ``given_label``."""
    images, name_of_model = list(images), model_hash(model)
    refuse_to_replace(out, images)

    def classify_one(each: Input, _: str) -> dict[str, Any]:
        classified = classify(model, SlideCase.from_input(each, mpp), any_cells=any_cells)
        given = {"given_label": each.row["label"]} if each.row.get("label") else {}
        return result_columns(model, classified, name_of_model) | given

    outcome = run_each(classify_one, gather_inputs(images, SLIDE_COLUMNS), progress)
    if not outcome.table.empty:
        write_table(out, outcome.table)
    return outcome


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

    def detect_one(each: Input, name: str) -> dict[str, Any]:
        opened = OpenCase(replace(SlideCase.from_input(each, mpp), cells=None))
        cells = opened.cells(settings)
        for extension in (".csv", ".geojson")[: 1 + geojson]:
            write_cells(Path(out, f"{name}_cells{extension}"), cells, opened.slide.bounds_origin)
        return {"cell_count": len(cells), "note": scale_note(opened)}

    return run_each(detect_one, gather_inputs(images, SLIDE_COLUMNS), progress)
