"""Scoring slide results against labels, and comparing slide methods."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from sparsight.errors import InputError, naming
from sparsight.evaluation.metrics import balanced_accuracy, confusion_matrix, mean_auc
from sparsight.evaluation.splits import split_slides
from sparsight.io.files import PathLike
from sparsight.io.numbers import numbers
from sparsight.io.tables import beside, read_cohort
from sparsight.names import class_key
from sparsight.progress import Progress, silent, stage
from sparsight.workflows.batch import spread_over
from sparsight.workflows.comparing import Design, Run, model_megabytes, run_comparison, score_rows, stamps
from sparsight.workflows.slide_classifying import classify
from sparsight.workflows.slide_training import class_names, cohort_cases, settings_for, train

LABELLED = "labelled"


@dataclass(frozen=True)
class SlideScores:
    """How a table of results agrees with the labels."""

    slides: int
    balanced_accuracy: float
    auc: float
    confusion: pd.DataFrame


def evaluate(cohort: PathLike, results: PathLike) -> SlideScores:
    """Score the table that ``slide classify`` wrote, on those of its slides that the cohort labels."""
    cases = cohort_cases(cohort)
    classes, truth = class_names(cases), {}
    for case in cases:
        if case.path and class_key(case.label) in classes:
            truth[Path(case.name)] = truth[case.path.resolve()] = classes[class_key(case.label)]
    table = read_cohort(results, ["image", "label"])
    # A result names its slide as it was given: as in the cohort, or from where the command ran.
    places = [
        (Path(image), Path(image).resolve(), (beside(results, image) or Path()).resolve()) for image in table["image"]
    ]
    true = pd.Series([next((truth[each] for each in some if each in truth), None) for some in places], table.index)
    table, labels = table[true.notna()], true.dropna().tolist()
    if not labels:
        raise InputError(f"{results}: none of its slides has a label in {cohort}")
    said = [classes.get(class_key(label), label) for label in table["label"]]
    with naming(results):
        columns = {classes.get(class_key(name[2:]), name): numbers(table[name]) for name in table if name[:2] == "p_"}
    return SlideScores(
        len(labels),
        balanced_accuracy(labels, said),
        mean_auc(labels, pd.DataFrame(columns)),
        confusion_matrix(labels, said),
    )


def compare(
    cohort: PathLike,
    design: Design,
    out: PathLike,
    *,
    labelled: int = 5,
    mpp: float | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Train on half of the groups, with `labelled` slides of each class keeping their labels, and test on the rest."""
    cases = cohort_cases(cohort, mpp)
    classes = class_names(cases)
    labels = [classes.get(class_key(case.label), "") for case in cases]
    groups = [case.group for case in cases]

    def perform(run: Run, progress: Progress) -> dict[str, Any]:
        shown, hidden, testing = split_slides(groups, labels, run.size, [run.seed, run.repeat])
        training = [cases[row] for row in shown] + [replace(cases[row], label="") for row in hidden]
        start = time.perf_counter()
        model = train(training, method=run.method, settings=vars(run.settings), progress=stage(progress, 0, 0.6))
        trained = time.perf_counter()
        verdicts = spread_over(
            lambda row: classify(model, cases[row]).verdict, testing.tolist(), stage(progress, 0.6, 1), "Testing"
        )
        truth = [labels[row] for row in testing]
        rows = score_rows(
            f"split {run.repeat}",
            balanced_accuracy=balanced_accuracy(truth, [each.label if each else "" for each in verdicts]),
            auc=mean_auc(truth, pd.DataFrame([each.probabilities if each else {} for each in verdicts])),
            train_s=trained - start,
            classify_s=(time.perf_counter() - trained) / len(testing),
            model_mb=model_megabytes(model),
        )
        return {"rows": rows}

    if len(classes) < 2:
        raise InputError(f"{cohort}: label slides of at least two classes")
    files = [Path(file) for case in cases for file in case.files.values()]
    return run_comparison(
        design.runs(settings_for, LABELLED, labelled),
        perform,
        out,
        data=(stamps([*(case.path for case in cases), *files]), [case.columns for case in cases], mpp),
        sweep=design.sweep,
        headline="balanced_accuracy",
        description=f"{design.repeats} splits of {len(cases)} slides in {len(set(groups))} groups, half to test.",
        progress=progress,
    )
