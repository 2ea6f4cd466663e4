"""Does a model carry over to other hospitals? ``python benchmarks/ct_transfer.py DATA OUT``.

Trains on phantoms and CT-ICH together, scores two sets that it has not seen, and draws overlays into OUT.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage as ndi

from sparsight.ct.labelling import segment
from sparsight.ct.region import candidate_region
from sparsight.evaluation.metrics import dice
from sparsight.io.scans import read_labels, read_scan
from sparsight.workflows.ct_training import cohort_cases, labelled_inputs, train
from sparsight.workflows.samples import write_phantoms

NEAR_VENTRICLES_MM = 5
COLOURS = np.array([[0, 0, 0], [0, 160, 0], [255, 0, 0], [0, 90, 255]])


def segmented(model, path, out):
    scan = read_scan(path)
    labels = segment(model.segmenter, scan, candidate_region(scan)).values
    shown = np.unique(np.linspace(0.2 * (len(labels) - 1), 0.9 * (len(labels) - 1), 6).round().astype(int))
    grey = ((scan.hu[shown, ..., None] + 10) * 2.55).clip(0, 255)
    overlay = np.where(labels[shown, ..., None] > 0, 0.7 * grey + 0.3 * COLOURS[labels[shown]], grey)
    Image.fromarray(np.hstack(overlay).astype(np.uint8)).save(out)
    return labels, scan.grid


def main(data, out):
    inputs = labelled_inputs(write_phantoms(out / "phantoms", 12, seed=1, size=256))
    model = train(cohort_cases(inputs + labelled_inputs(data / "ct-ich/cohort.csv"))[0])

    labels, grid = segmented(model, data / "hydrocephalus/CT", out / "hydrocephalus.png")
    ventricles = read_labels(data / "hydrocephalus/label", on=grid).values > 0
    # Sulcal CSF is unlabelled in this set, so only what lies near the ventricles is scored.
    near = np.array([ndi.distance_transform_edt(~each, grid.pixel_mm) < NEAR_VENTRICLES_MM for each in ventricles])
    print(f"ventricles: Dice {dice((labels == 2) & near, ventricles, grid):.3f}")

    labels, grid = segmented(model, data / "three-class-slice", out / "three-class-slice.png")
    drawn = Image.open(data / "three-class-slice/CT310-8.png").convert("RGB")
    red, green, _ = np.moveaxis(np.asarray(drawn.resize(labels.shape[:0:-1], Image.Resampling.NEAREST)), -1, 0)
    print(f"dark collection: Dice {dice(labels == 3, ((red > 127) & (green < 127))[None], grid):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1], "ct"), Path(sys.argv[2]))
