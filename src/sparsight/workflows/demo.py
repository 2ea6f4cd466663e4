"""The demo: each job on generated data."""

from pathlib import Path

from sparsight.ct.model import CtModel
from sparsight.io.files import PathLike
from sparsight.io.models import save_model
from sparsight.progress import Progress, silent, stage
from sparsight.workflows.ct_segmenting import segment_files
from sparsight.workflows.ct_training import train_on_cohort
from sparsight.workflows.samples import CT_SAMPLE, DEMO_TILES, SLIDE_SAMPLE, sample_path, write_phantoms, write_tiles
from sparsight.workflows.slide_classifying import classify_files
from sparsight.workflows.slide_detecting import detect_files
from sparsight.workflows.slide_training import cohort_cases, train


def demo_ct_model(out: PathLike, progress: Progress = silent) -> CtModel:
    """Train on four small phantoms, none of which is the sample."""
    cohort = write_phantoms(Path(out, "phantoms"), 4, seed=1, size=192, progress=stage(progress, 0, 0.2))
    return train_on_cohort(cohort, settings={"samples": 60_000}, progress=stage(progress, 0.2, 1))


def run_demo(out: PathLike, progress: Progress = silent) -> None:
    """Write what the commands would: both models, the sample scan's labels and volumes, and the tiles' classes."""
    ct_model = demo_ct_model(out, stage(progress, 0, 0.7))
    save_model(Path(out, "ct.sparsight"), ct_model)
    outcomes = [segment_files([sample_path(CT_SAMPLE)], ct_model, out, progress=stage(progress, 0.7, 0.75))]

    cohort = write_tiles(Path(out, "tiles"), DEMO_TILES, progress=stage(progress, 0.75, 0.85))
    slide_model = train(cohort_cases(cohort), progress=stage(progress, 0.85, 0.95))
    save_model(Path(out, "slides.sparsight"), slide_model)
    outcomes.append(detect_files([sample_path(SLIDE_SAMPLE)], out))
    outcomes.append(classify_files([cohort], slide_model, Path(out, "result.csv"), progress=stage(progress, 0.95, 1)))
    for outcome in outcomes:
        if outcome.errors:
            raise outcome.errors[0]
