"""The demo: each job on generated data."""

from pathlib import Path

from sparsight.ct.model import CtModel
from sparsight.io.files import PathLike
from sparsight.io.models import save_model
from sparsight.progress import Progress, silent, stage
from sparsight.workflows.ct_segmenting import segment_files
from sparsight.workflows.ct_training import train_on_cohort
from sparsight.workflows.samples import CT_SAMPLE, sample_path, write_phantoms


def demo_ct_model(out: PathLike, progress: Progress = silent) -> CtModel:
    """Train on four small phantoms, none of which is the sample."""
    cohort = write_phantoms(Path(out, "phantoms"), 4, seed=1, size=192, progress=stage(progress, 0, 0.2))
    return train_on_cohort(cohort, settings={"samples": 60_000}, progress=stage(progress, 0.2, 1))


def run_demo(out: PathLike, progress: Progress = silent) -> None:
    """Write what the commands would: a model, and its labels and volumes for the sample."""
    model = demo_ct_model(out, stage(progress, 0, 0.9))
    save_model(Path(out, "ct.sparsight"), model)
    outcome = segment_files([sample_path(CT_SAMPLE)], model, out, progress=stage(progress, 0.9, 1))
    for error in outcome.errors:
        raise error
