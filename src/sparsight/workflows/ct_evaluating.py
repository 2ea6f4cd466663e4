"""Scoring CT results against labels, and comparing CT methods."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sparsight.ct.classes import DEFAULT_CLASSES, merged_classes, renumbered
from sparsight.ct.head import Head
from sparsight.ct.labelling import segment
from sparsight.ct.model import CtModel
from sparsight.ct.sampling import Case
from sparsight.errors import InputError
from sparsight.evaluation.metrics import segmentation_scores
from sparsight.evaluation.splits import split_patients
from sparsight.io.files import PathLike, refuse_to_replace
from sparsight.io.scans import read_labels
from sparsight.io.tables import write_table
from sparsight.names import class_key
from sparsight.progress import Progress, silent, stage
from sparsight.workflows.batch import Input, Outcome, cohort_inputs, result_names, spread_over
from sparsight.workflows.comparing import Design, Run, model_megabytes, run_comparison, score_rows, stamps
from sparsight.workflows.ct_training import CT_COLUMNS, cohort_cases, labelled_inputs, settings_for, train

TRAIN_SIZE = "train_size"


def evaluate(cohort: PathLike, results: PathLike, out: PathLike, progress: Progress = silent) -> Outcome:
    """Score what ``ct segment`` wrote into the folder `results` against the cohort's labels, a row a class."""
    refuse_to_replace(out, [cohort])
    inputs = cohort_inputs(cohort, ["image", "labels"], CT_COLUMNS)
    named = [(each, name) for each, name in zip(inputs, result_names(inputs), strict=True) if each.file("labels")]

    def score(named: tuple[Input, str]) -> pd.DataFrame | InputError:
        each, name = named
        try:
            found = read_labels(Path(results, f"{name}_labels.nii.gz"))
            truth = read_labels(each.file("labels") or "", on=found.grid)
        except InputError as error:
            return error
        unnamed = found.classes or DEFAULT_CLASSES
        classes = merged_classes([unnamed, truth.classes])
        ours, theirs = (renumbered(labels, classes, unnamed).values for labels in (found, truth))
        scores = segmentation_scores(ours, theirs, found.grid, classes).round(4)
        return pd.concat([pd.DataFrame({"image": [each.given] * len(scores)}), scores], axis=1)

    scored = spread_over(score, named, progress, "Scoring")
    tables = [each for each in scored if isinstance(each, pd.DataFrame)]
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    if tables:
        write_table(out, table)
    return Outcome(table, [each for each in scored if isinstance(each, InputError)])


def compare(
    cohort: PathLike,
    design: Design,
    out: PathLike,
    *,
    train_size: int | None = None,
    class_names: tuple[str, ...] = (),
    progress: Progress = silent,
) -> pd.DataFrame:
    """Train on `train_size` patients, by default half, and test on the rest.

    When ``train_size`` is swept, every size is tested on the patients that the largest leaves.
    """
    inputs = labelled_inputs(cohort)
    patients = [class_key(each.row.get("patient") or each.row.get("group") or "") or each.given for each in inputs]
    runs = design.runs(settings_for, TRAIN_SIZE, train_size or len(set(patients)) // 2)
    test_size = len(set(patients)) - max(run.size for run in runs)
    split_patients(patients, max(run.size for run in runs), test_size, [0])  # refuses impossible sizes at once
    cases, classes = cohort_cases(inputs, class_names)

    def perform(run: Run, progress: Progress) -> dict[str, Any]:
        training, testing = split_patients(patients, run.size, test_size, [run.seed, run.repeat])
        start = time.perf_counter()
        options = {"method": run.method, "settings": vars(run.settings), "classes": classes}
        model = train([cases[row] for row in training], progress=stage(progress, 0, 0.6), **options)  # type: ignore[arg-type]
        rows = score_rows(f"split {run.repeat}", train_s=time.perf_counter() - start, model_mb=model_megabytes(model))
        codes: dict[str, Any] = {}
        for done, row in enumerate(testing):
            progress(0.6 + 0.4 * done / len(testing), f"Testing {run.method}")
            case, start = cases[row](), time.perf_counter()
            found = segment(model.segmenter, case.scan, case.region)
            rows += score_rows(patients[row], segment_s=time.perf_counter() - start)
            scores = segmentation_scores(found.values, case.labels.values, found.grid, classes, surfaces=False)
            for name, each in scores.set_index("class").iterrows():
                false_ml = np.nan if each["true_ml"] else each["volume_error_ml"]
                rows += score_rows(
                    patients[row], name, dice=each["dice"], volume_error_ml=each["volume_error_ml"], false_ml=false_ml
                )
            if len(codes) < len(model.classes):
                codes = _pixel_codes(model, case) | codes
        return {"rows": rows, "codes": codes}

    files = [path for each in inputs for path in (each.path, each.file("labels"), each.file("mask"))]
    return run_comparison(
        runs,
        perform,
        out,
        data=(stamps(files), patients, classes, test_size),
        sweep=design.sweep,
        headline="dice",
        description=f"{design.repeats} splits of {len(set(patients))} patients, with {test_size} to test in each.",
        progress=progress,
    )


def _pixel_codes(model: CtModel, case: Case) -> dict[str, Any]:
    """The sparse code of the middle pixel of each class on the slice that has most of it (Fig. 14)."""
    sparse_codes = getattr(model.segmenter, "sparse_codes", None)
    head, codes = Head(case.scan, case.region, model.segmenter.settings.pixel_mm), {}
    labels = case.working_labels(head) if sparse_codes else {}
    for value, name in model.classes.items():
        z = max(labels, key=lambda z: np.count_nonzero(labels[z] == value), default=None)
        if sparse_codes and z is not None and len(pixels := np.flatnonzero(labels[z] == value)):
            code, coder = sparse_codes(head, z, pixels[[len(pixels) // 2]])
            codes[name] = {"code": code[0].round(4).tolist(), "atom_classes": coder.atom_classes.tolist()}
    return codes
