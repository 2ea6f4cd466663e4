"""``sparsight slide``."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sparsight.cli.console import (
    Changes,
    Methods,
    ModelFile,
    OutFile,
    OutFolder,
    Preset,
    Repeats,
    Scheduler,
    Seed,
    Sweep,
    design_of,
    finish,
    new_app,
    note,
    parsed,
    print_comparison,
    print_settings,
    progress_bar,
)

if TYPE_CHECKING:
    from sparsight.workflows.batch import Outcome

app = new_app("Classify slides from the hash codes of their cells.")

Images = Annotated[list[str], typer.Argument(help="Slides, tiles or cohort tables.")]
Mpp = Annotated[float | None, typer.Option(help="µm a pixel, in place of what the files say.")]
Method = Annotated[str, typer.Option(help="sskdh, ksdh, ssh, ksh, sdh, vote, words-linear or words-nearest.")]


@app.command()
def phantom(out: OutFolder, slides: Annotated[int, typer.Option(min=2)] = 30, seed: Seed = 0) -> None:
    """Generate tiles of two tissues, with a cohort table that labels five of each."""
    from sparsight.workflows.samples import write_tiles

    with progress_bar() as progress:
        print(f"Wrote {write_tiles(out, slides, seed, progress=progress)}")


@app.command()
def detect(
    images: Images,
    out: OutFolder,
    mpp: Mpp = None,
    geojson: Annotated[bool, typer.Option("--geojson", help="Also write outlines for QuPath.")] = False,
    changes: Changes = None,
    scheduler: Scheduler = None,
) -> None:
    """Write NAME_cells.csv for each slide."""
    from sparsight.cluster import on_cluster
    from sparsight.slides.detection import DetectionSettings
    from sparsight.workflows.slide_detecting import detect_files

    chosen = DetectionSettings.create(changes=parsed(changes))
    with on_cluster(scheduler), progress_bar() as progress:
        outcome = detect_files(images, out, mpp=mpp, settings=chosen, geojson=geojson, progress=progress)
    _finish_with_notes(outcome, out)


@app.command()
def train(
    cohort: Annotated[Path, typer.Argument(help="A table with the columns image and label.")],
    out: OutFile,
    descriptor: Annotated[str | None, typer.Option(help="stain (the default), hog, gist or dinov2.")] = None,
    method: Method = "sskdh",
    preset: Preset = "default",
    mpp: Mpp = None,
    cell_classes: Annotated[str, typer.Option(help="Use only supplied cells of these classes: Tumor,Stroma.")] = "",
    estimate: Annotated[bool, typer.Option("--estimate", help="Estimate the accuracy, and suggest labels.")] = False,
    changes: Changes = None,
) -> None:
    """Learn from a few labelled slides and any number of unlabelled ones."""
    from sparsight.io.files import refuse_to_replace
    from sparsight.io.models import save_model
    from sparsight.workflows.slide_training import cohort_cases, describe_cohort

    refuse_to_replace(out, [cohort])
    named = {"descriptor": descriptor, "cell_classes": cell_classes}
    chosen = parsed(changes) | {name: value for name, value in named.items() if value}
    with progress_bar() as progress:
        described = describe_cohort(
            cohort_cases(cohort, mpp), method=method, preset=preset, settings=chosen, progress=progress, notify=note
        )
        model = described.fit(progress=progress)
    save_model(out, model)
    print(f"Wrote {out} ({model})")
    if estimate:
        from sparsight.workflows.slide_assessing import assess

        with progress_bar() as progress:
            assessment = assess(described, model, progress)
        missed = (f"Missed when left out: {name}" for name in assessment.missed)
        print(assessment, *missed, *(f"Label next: {name}" for name in assessment.label_next), sep="\n")


@app.command()
def classify(
    images: Images,
    model: ModelFile,
    out: OutFile,
    mpp: Mpp = None,
    any_cells: Annotated[bool, typer.Option("--any-cells", help="Accept cells from another source.")] = False,
    report: Annotated[bool, typer.Option("--report", help="Also write a page, named as --out with .html.")] = False,
    cells: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write cells with their codes, for QuPath.")
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Write each slide's label and class probabilities, and each patient's."""
    from sparsight.cluster import on_cluster
    from sparsight.io.models import load_model
    from sparsight.slides.model import SlideModel
    from sparsight.workflows.slide_classifying import classify_files

    trained = load_model(model, SlideModel)
    with on_cluster(scheduler), progress_bar() as progress:
        outcome = classify_files(
            images, trained, out, mpp=mpp, any_cells=any_cells, report=report, cells_folder=cells, progress=progress
        )
    _finish_with_notes(outcome, out)


@app.command()
def settings(method: Method = "sskdh", preset: Preset = "default") -> None:
    """List what --set can change."""
    from sparsight.slides.detection import DetectionSettings
    from sparsight.workflows.slide_training import settings_for

    print_settings(f"train --method {method} --preset {preset}", settings_for(method, preset))
    print_settings("detect", DetectionSettings())


@app.command()
def evaluate(
    cohort: Annotated[Path, typer.Argument(help="A table with the columns image and label.")],
    results: Annotated[Path, typer.Argument(help="The table that classify wrote.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score results against labels: balanced accuracy, AUC and the confusion matrix."""
    from sparsight.workflows.slide_evaluating import evaluate

    scores = evaluate(cohort, results)
    if as_json:
        auc = None if math.isnan(scores.auc) else scores.auc
        print(json.dumps(vars(scores) | {"auc": auc, "confusion": scores.confusion.to_dict("index")}))
    else:
        print(f"{scores.slides} slides: balanced accuracy {scores.balanced_accuracy:.3f}, AUC {scores.auc:.3f}")
        print(scores.confusion.to_string())


@app.command()
def compare(
    cohort: Annotated[Path, typer.Argument(help="A table with the columns image and label, and perhaps group.")],
    out: OutFolder,
    methods: Methods = "sskdh,vote",
    sweep: Sweep = "",
    labelled: Annotated[int, typer.Option(min=1, help="Labelled training slides of each class.")] = 5,
    repeats: Repeats = 10,
    seed: Seed = 0,
    preset: Preset = "default",
    mpp: Mpp = None,
    changes: Changes = None,
) -> None:
    """Compare methods on repeated splits by group. Run it again to resume."""
    from sparsight.workflows.slide_evaluating import compare

    design = design_of(methods, sweep, repeats, seed, preset, changes)
    with progress_bar() as progress:
        results = compare(cohort, design, out, labelled=labelled, mpp=mpp, progress=progress)
    print_comparison(results, "balanced_accuracy", out)


def _finish_with_notes(outcome: "Outcome", out: Path) -> None:
    if not outcome.table.empty:
        for text, images in outcome.table[outcome.table["note"] != ""].groupby("note")["image"]:
            others = f" and {len(images) - 1} more" if len(images) > 1 else ""
            note(f"{images.iloc[0]}{others}: {text}")
    finish(outcome, out)
