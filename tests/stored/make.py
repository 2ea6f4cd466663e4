"""Store a small model of each method, with what it gives: ``python tests/stored/make.py``.

Run it for a new method or format version only. It replaces nothing: every later release must open these.
"""

import json
import tempfile
from pathlib import Path

from sparsight.ct.labelling import segment
from sparsight.ct.model import CtModel
from sparsight.ct.region import candidate_region
from sparsight.ct.volumes import class_volumes
from sparsight.io.models import FORMAT_VERSION, load_model, model_kind, save_model
from sparsight.io.scans import read_scan
from sparsight.slides.model import SlideModel
from sparsight.workflows import ct_training, slide_training
from sparsight.workflows.batch import Input
from sparsight.workflows.samples import CT_SAMPLE, SLIDE_SAMPLE, sample_path, write_phantoms, write_tiles
from sparsight.workflows.slide_cases import SlideCase
from sparsight.workflows.slide_classifying import classify

SMALL = {"samples": 8000, "pixel_mm": 2}
SCAN_METHODS = {
    "flis-net": SMALL | {"atoms": 6},
    "flis": SMALL | {"atoms": 6},
    "ddls": SMALL | {"atoms": 4, "step_mm": 90, "voters": 1},
    "src": SMALL | {"samples": 600, "window_patches": 30, "step_mm": 40},
    "intensity": SMALL,
}
SLIDE_METHODS = {
    **{name: {"anchors": 12} for name in ("sskdh", "ksdh", "ssh", "ksh", "sdh")},
    "sskdh on hog": {"anchors": 10, "descriptor": "hog", "rescale": False, "classifier": "logistic"},
    "vote": {},
    "vote on gist": {"descriptor": "gist"},
    **{name: {"words": 12} for name in ("words-linear", "words-nearest")},
}


def output(path):
    """The sample scan's volumes, or the sample slide's histogram and scores."""
    if model_kind(path) == CtModel.KIND:
        scan = read_scan(sample_path(CT_SAMPLE))
        return {
            "volumes_ml": list(
                class_volumes(segment(load_model(path, CtModel).segmenter, scan, candidate_region(scan))).values()
            )
        }
    verdict = classify(load_model(path, SlideModel), SlideCase.from_input(Input("", sample_path(SLIDE_SAMPLE)))).verdict
    return {"histogram": verdict.histogram.tolist(), "scores": verdict.scores.tolist()}


def main(scratch):
    scans, slides = (
        write_phantoms(scratch / "ct", 3, seed=1, size=128),
        slide_training.cohort_cases(write_tiles(scratch, 12)),
    )
    for name, settings in (SCAN_METHODS | SLIDE_METHODS).items():
        path, options = (
            Path(__file__).with_name(f"v{FORMAT_VERSION}-{name.replace(' ', '-')}.sparsight"),
            {"method": name.split()[0], "settings": settings},
        )
        if not path.exists():
            save_model(
                path,
                ct_training.train_on_cohort(scans, **options)
                if name in SCAN_METHODS
                else slide_training.train(slides, **options),
            )
            path.with_suffix(".json").write_text(json.dumps(output(path)) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
