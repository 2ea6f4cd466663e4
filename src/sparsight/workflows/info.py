"""What a file holds."""

import dataclasses
from typing import Any

import numpy as np

from sparsight.ct.scan import LabelMap
from sparsight.ct.volumes import class_volumes
from sparsight.io.files import PathLike, extension
from sparsight.io.models import load_model, model_hash
from sparsight.io.scans import read_image
from sparsight.io.tables import TABLES, read_cohort


def describe(path: PathLike, series: str | None = None) -> dict[str, Any]:
    """Facts about any input, as plain values. ``kind`` says what it is."""
    if extension(path) == ".sparsight":
        return _model(path)
    if extension(path) in TABLES:
        cohort = read_cohort(path, ["image"])
        return {"kind": "cohort", "rows": len(cohort), "columns": list(cohort.columns)}
    return _stack(path, series)


def _stack(path: PathLike, series: str | None) -> dict[str, Any]:
    image = read_image(path, series)
    grid = image.grid
    facts = {
        **dict(zip(("slices", "rows", "columns"), grid.shape, strict=True)),
        "pixel_mm": np.round(grid.pixel_mm, 4).tolist(),
        "gaps_mm": np.unique(np.diff(grid.heights_mm).round(2)).tolist(),
        "tilt_degrees": round(grid.tilt_degrees, 1),
    }
    if isinstance(image, LabelMap):
        volumes = {name: None if np.isnan(ml) else round(ml, 3) for name, ml in class_volumes(image).items()}
        return {"kind": "labels", **facts, "volumes_ml": volumes}
    return {"kind": "scan", **facts, "range_hu": [float(image.hu.min()), float(image.hu.max())]}


def _model(path: PathLike) -> dict[str, Any]:
    from sparsight.ct.model import CtModel  # it loads numba, which no other kind of file needs

    model = load_model(path, CtModel)
    settings = dataclasses.asdict(model.segmenter.settings)
    facts = {"method": model.method, "classes": model.classes, "scans": model.scans, "settings": settings}
    return {"kind": "model", "for": "ct", "hash": model_hash(model), **facts}
