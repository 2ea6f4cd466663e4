"""``sparsight ct``."""

from pathlib import Path
from typing import Annotated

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
    Series,
    Sweep,
    design_of,
    finish,
    listed,
    new_app,
    note,
    parsed,
    print_comparison,
    print_settings,
    progress_bar,
)
from sparsight.errors import InputError

app = new_app("Segment head CT into brain, CSF and subdural collection.")

Method = Annotated[str | None, typer.Option(help="flis-net (the default), flis, ddls, src, intensity or dnis.")]
ClassNames = Annotated[str, typer.Option("--classes", help="Names of labels 1, 2, 3...: brain,csf,subdural.")]


@app.command()
def phantom(
    out: OutFolder,
    patients: Annotated[int, typer.Option(min=1)] = 15,
    seed: Seed = 0,
    size: Annotated[int, typer.Option(min=64, max=1024, help="Pixels across a slice.")] = 512,
) -> None:
    """Simulate infants after hydrocephalus surgery, with true labels and a cohort table."""
    from sparsight.workflows.samples import write_phantoms

    with progress_bar() as progress:
        cohort = write_phantoms(out, patients, seed, size=size, progress=progress)
    print(f"Wrote {cohort}")


@app.command()
def cohort(folder: Path, out: OutFile) -> None:
    """List the scans below a folder as a cohort table."""
    from sparsight.io.tables import write_table
    from sparsight.workflows.ct_cohorts import find_scans

    if out.exists():
        raise InputError(f"{out}: exists, and may hold your labels: give the table another name")
    with progress_bar() as progress:
        table = find_scans(folder, progress)
    write_table(out, table)
    print(f"Wrote {out} ({len(table)} scans)")


@app.command()
def mask(image: Path, out: OutFile, changes: Changes = None, series: Series = None) -> None:
    """Find the candidate region: the inside of the skull."""
    from sparsight.ct.region import RegionSettings
    from sparsight.workflows.ct_segmenting import write_mask

    write_mask(image, out, RegionSettings.create(changes=parsed(changes)), series)
    print(f"Wrote {out}")


@app.command()
def train(
    cohort: Annotated[Path, typer.Argument(help="A table with the columns image and labels.")],
    out: OutFile,
    method: Method = None,
    preset: Preset = "default",
    class_names: ClassNames = "",
    changes: Changes = None,
) -> None:
    """Learn from whole labelled stacks, or from a few strokes."""
    from sparsight.io.files import refuse_to_replace
    from sparsight.io.models import save_model
    from sparsight.workflows.ct_training import train_on_cohort

    refuse_to_replace(out, [cohort])
    with progress_bar() as progress:
        model = train_on_cohort(
            cohort,
            class_names=listed(class_names),
            method=method,
            preset=preset,
            settings=parsed(changes),
            progress=progress,
        )
    save_model(out, model)
    print(f"Wrote {out} ({model})")


@app.command()
def segment(
    images: Annotated[list[str], typer.Argument(help="Scans, DICOM folders or cohort tables.")],
    model: ModelFile,
    out: OutFolder,
    series: Series = None,
    file_format: Annotated[str, typer.Option("--format", help="nii.gz, seg.nrrd (3D Slicer) or dicom-seg.")] = "nii.gz",
    report: Annotated[bool, typer.Option("--report", help="Also write report.html.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace labels that were edited.")] = False,
    scheduler: Scheduler = None,
) -> None:
    """Write NAME_labels.nii.gz for each scan, and volumes.csv. Run it again to carry on."""
    from sparsight.cluster import on_cluster
    from sparsight.ct.model import CtModel
    from sparsight.io.models import load_model
    from sparsight.workflows.ct_segmenting import segment_files

    trained = load_model(model, CtModel)
    options = {"series": series, "file_format": file_format, "report": report, "overwrite": overwrite}
    with on_cluster(scheduler), progress_bar() as progress:
        outcome = segment_files(images, trained, out, progress=progress, **options)
    for row in outcome.table.to_dict("records"):
        if said := "; ".join(filter(None, [row["corrected"] and "corrected labels are kept", row["check"]])):
            note(f"{row['image']}: {said}")
    finish(outcome, out)


@app.command()
def volumes(labels: Annotated[list[str], typer.Argument(help="Label files or cohort tables.")], out: OutFile) -> None:
    """Measure labels, such as those that you corrected."""
    from sparsight.workflows.ct_segmenting import measure_files

    with progress_bar() as progress:
        outcome = measure_files(labels, out, progress)
    finish(outcome, out)


@app.command()
def settings(method: Method = None, preset: Preset = "default") -> None:
    """List what --set can change."""
    from sparsight.ct.region import RegionSettings
    from sparsight.ct.segmenters import default_method
    from sparsight.workflows.ct_training import settings_for

    method = method or default_method(preset)
    print_settings(f"train --method {method} --preset {preset}", settings_for(method, preset))
    print_settings("mask", RegionSettings())


@app.command()
def evaluate(
    cohort: Annotated[Path, typer.Argument(help="A table with the columns image and labels.")],
    results: Annotated[Path, typer.Argument(help="The folder that segment wrote.")],
    out: OutFile,
) -> None:
    """Score results against labels: Dice, surface distance and volume error for each class."""
    from sparsight.workflows.ct_evaluating import evaluate

    with progress_bar() as progress:
        outcome = evaluate(cohort, results, out, progress)
    if not outcome.table.empty:
        print(outcome.table.drop(columns="image").groupby("class", sort=False).mean().round(3).to_string())
    finish(outcome, out)


@app.command()
def compare(
    cohort: Annotated[Path, typer.Argument(help="A table with the columns image and labels, and perhaps patient.")],
    out: OutFolder,
    methods: Methods = "flis-net,flis,intensity",
    sweep: Sweep = "",
    train_size: Annotated[int | None, typer.Option(min=1, help="Patients to train on; half if not given.")] = None,
    repeats: Repeats = 3,
    seed: Seed = 0,
    preset: Preset = "default",
    class_names: ClassNames = "",
    changes: Changes = None,
) -> None:
    """Compare methods on repeated splits by patient. Run it again to resume."""
    from sparsight.workflows.ct_evaluating import compare

    design = design_of(methods, sweep, repeats, seed, preset, changes)
    with progress_bar() as progress:
        results = compare(
            cohort, design, out, train_size=train_size, class_names=listed(class_names), progress=progress
        )
    print_comparison(results, "dice", out)
