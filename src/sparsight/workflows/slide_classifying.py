"""Classes for slides, and for their patients."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sparsight.errors import InputError, naming
from sparsight.io.cells import write_cells
from sparsight.io.files import PathLike, claim, refuse_to_replace
from sparsight.io.models import model_hash
from sparsight.io.tables import write_table
from sparsight.names import class_key
from sparsight.progress import Progress, silent, stage
from sparsight.slides.cells import Cells
from sparsight.slides.evidence import with_evidence
from sparsight.slides.model import SlideModel, Verdict
from sparsight.slides.tissue import Tissue
from sparsight.workflows.batch import Input, Outcome, gather_inputs, result_names, run_each, spread_over
from sparsight.workflows.slide_cases import SLIDE_COLUMNS, SlideCase
from sparsight.workflows.slide_steps import OpenCase


@dataclass(frozen=True, eq=False)
class Classified:
    """A slide's cells with the `verdict` on them, or with none.

    `note` says why, or what was assumed or left out. `artefacts` maps what was left out.
    """

    tissue: Tissue
    cells: Cells
    verdict: Verdict | None
    note: str
    artefacts: np.ndarray | None


def classify(model: SlideModel, case: SlideCase, *, any_cells: bool = False, progress: Progress = silent) -> Classified:
    """Classify one slide. Cells from another source than the model's are refused, unless `any_cells`."""
    settings = model.classifier.settings
    with naming(case.path or case.name):
        opened = OpenCase(case, model.assumed_mpp)
        if model.assumed_mpp and not opened.slide.mpp and opened.tissue.mpp != model.assumed_mpp:
            size = model.assumed_mpp / opened.tissue.mpp
            note = (
                f"at another scale: its nuclei seem {size:.1f} times as wide as the training slides', "
                f"which were taken at {model.assumed_mpp:.2f} µm; give its pixel size"
            )
            return Classified(opened.tissue, Cells(np.zeros((0, 2))), None, note, None)
        cells, left_out = opened.points(settings, stage(progress, 0, 0.5))
        artefacts = opened.artefacts if settings.leave_out_artefacts else None
        notes = ["left out " + ", ".join(f"{count} cells ({why})" for why, count in left_out.items())] * bool(left_out)
        if len(cells) < settings.fewest_cells:
            notes.insert(0, f"too few cells: {len(cells)}, where {settings.fewest_cells} are needed")
            return Classified(opened.tissue, cells, None, "; ".join(notes), artefacts)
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

        note = "; ".join(filter(None, [opened.scale_note, *notes]))
        return Classified(opened.tissue, cells, model.judge(batches(), len(cells)), note, artefacts)


@dataclass(frozen=True, eq=False)
class Classifying:
    """What to do with many slides.

    Attributes
    ----------
    report : path, optional
        Where to write a page of the results.
    cells_folder : path, optional
        Where to write ``NAME_codes.geojson``: each slide's cells with their codes, for QuPath.
    """

    model: SlideModel
    any_cells: bool = False
    report: PathLike | None = None
    cells_folder: PathLike | None = None

    @cached_property
    def _name_of_model(self) -> str:
        return model_hash(self.model)

    def row(self, case: SlideCase, name: str) -> dict[str, Any]:
        """``label``, ``p_<class>``, ``cell_count``, ``note`` and ``model``. A slide without a verdict has blanks."""
        classified = classify(self.model, case, any_cells=self.any_cells)
        verdict, tissue, cells = classified.verdict, classified.tissue, classified.cells
        row: dict[str, Any] = {"label": verdict.label if verdict else ""}
        row |= {
            f"p_{each}": round(verdict.probabilities[each], 4) if verdict else np.nan for each in self.model.classes
        }
        row |= {"cell_count": len(cells), "note": classified.note, "model": self._name_of_model}
        if verdict and self.cells_folder:
            path = Path(self.cells_folder, f"{name}_codes.geojson")
            claim(path, case.path.absolute() if case.path else case.name, OpenCase(case).content)
            write_cells(path, with_evidence(cells, verdict), tissue.slide.bounds_origin)
        if self.report:
            from sparsight.reports.slides import slide_pictures

            row["pictures"] = slide_pictures(tissue, cells, verdict, classified.artefacts)
        return row | ({"given_label": case.label} if case.label else {})

    def finished(self, outcome: Outcome) -> Outcome:
        """Add each patient's call to the rows, and write the report."""
        table = _with_patient_calls(outcome.table.drop(columns="pictures", errors="ignore"), self.model.classes)
        if self.report and "pictures" in outcome.table:
            from sparsight.reports.slides import write_slide_report

            write_slide_report(self.report, table, list(outcome.table["pictures"]), outcome.errors, self.model)
        return Outcome(table, outcome.errors)

    def run(self, cases: Sequence[SlideCase], progress: Progress = silent) -> pd.DataFrame:
        """A row for every case. One that cannot be read has the cause as its note."""

        def row(named: tuple[SlideCase, str]) -> dict[str, Any]:
            case = named[0]
            try:
                columns = self.row(*named)
            except InputError as error:
                columns = {"label": "", "note": str(error)}
            others = {name: value for name, value in case.columns.items() if value and name not in (*columns, "label")}
            return {"image": case.name, **columns, **others}

        names = result_names([Input(case.name, case.path or Path(case.name)) for case in cases])
        rows = spread_over(row, list(zip(cases, names, strict=True)), progress, "Classifying", tiled=True)
        return self.finished(Outcome(pd.DataFrame(rows), [])).table


def _with_patient_calls(table: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """A patient's probabilities are the mean of those of their slides."""
    given = table.reindex(columns=["patient", "group"]).fillna("")
    patients = given["patient" if (given["patient"] != "").any() else "group"].map(class_key)
    odds = table.reindex(columns=[f"p_{name}" for name in classes]).set_axis(list(classes), axis=1)
    by_patient = odds[(patients != "") & odds.notna().all(axis=1)].groupby(patients)
    means = by_patient.mean()
    if means.empty:
        return table
    calls = {"patient_label": means.idxmax(axis=1), "patient_p": means.max(axis=1).round(4)}
    calls["patient_slides"] = by_patient.size().astype("Int64")
    return table.assign(**{name: patients.map(values) for name, values in calls.items()})


def classify_files(
    images: Iterable[PathLike],
    model: SlideModel,
    out: PathLike,
    *,
    mpp: float | None = None,
    any_cells: bool = False,
    report: bool = False,
    cells_folder: PathLike | None = None,
    progress: Progress = silent,
) -> Outcome:
    """Write a row for each slide to the table `out`, and with `report` a page beside it, ending in ``.html``."""
    images, page = list(images), Path(out).with_suffix(".html") if report else None
    refuse_to_replace(out, images)
    job = Classifying(model, any_cells, page, cells_folder and Path(cells_folder).absolute())
    inputs = gather_inputs(images, SLIDE_COLUMNS)
    outcome = job.finished(
        run_each(lambda each, name: job.row(SlideCase.from_input(each, mpp), name), inputs, progress, tiled=True)
    )
    if not outcome.table.empty:
        write_table(out, outcome.table)
    return outcome
