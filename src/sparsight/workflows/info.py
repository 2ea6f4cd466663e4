"""What a file holds."""

import dataclasses
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from sparsight.ct.scan import LabelMap
from sparsight.ct.volumes import class_volumes
from sparsight.errors import InputError
from sparsight.io.cells import JSON, read_cells
from sparsight.io.files import PathLike, extension
from sparsight.io.models import load_model, model_hash, model_kind
from sparsight.io.scans import NIFTI, NRRD, read_images
from sparsight.io.slides import SLIDES, dicom_slide_file, read_slide
from sparsight.io.tables import TABLES, MissingColumnsError, read_cohort, read_table


def describe(path: PathLike, series: str | None = None) -> dict[str, Any]:
    """Facts about any input, as plain values. ``kind`` says what it is."""
    if extension(path) == ".sparsight":
        return _model(path)
    kind = "" if Path(path).is_dir() else extension(path)
    if kind in TABLES:
        return _table(path)
    if kind in (*JSON, ".xml"):
        return _cells(path)
    if kind in SLIDES or (kind not in NIFTI + NRRD and dicom_slide_file(path)):
        return _slide_or_label_image(path)
    return _stack(path, series)


def _table(path: PathLike) -> dict[str, Any]:
    with suppress(MissingColumnsError):
        return _cells(path)
    columns = read_table(
        path, lambda names: "image" in names, "an image column, or the positions of cells", bool
    ).columns
    return {"kind": "cohort", "rows": len(read_cohort(path, ["image"])), "columns": list(columns)}


def _cells(path: PathLike) -> dict[str, Any]:
    cells = read_cells(path)
    classes = cells.features["class"].value_counts().to_dict() if "class" in cells.features else {}
    facts = {"regions": len(cells.regions), "classes": classes, "unit": "µm" if cells.in_microns else "pixel"}
    return {"kind": "cells", "count": len(cells), **facts}


def _slide_or_label_image(path: PathLike) -> dict[str, Any]:
    try:
        slide = read_slide(path)
    except InputError as not_a_slide:
        try:
            return _cells(path)
        except InputError:
            raise not_a_slide from None
    return {
        "kind": "slide",
        "width": slide.width,
        "height": slide.height,
        "mpp": slide.mpp,
        "levels": len(slide.levels),
    }


def _stack(path: PathLike, series: str | None) -> dict[str, Any]:
    image, *layers = read_images(path, series)
    grid = image.grid
    facts = {
        **dict(zip(("slices", "rows", "columns"), grid.shape, strict=True)),
        "pixel_mm": np.round(grid.pixel_mm, 4).tolist(),
        "gaps_mm": np.unique(np.diff(grid.heights_mm).round(2)).tolist(),
        "tilt_degrees": round(grid.tilt_degrees, 1),
    }
    if isinstance(image, LabelMap):
        by_layer = [class_volumes(each) for each in (image, *layers) if isinstance(each, LabelMap)]
        totals = {name: sum(each[name] for each in by_layer) for name in by_layer[0]}
        volumes = {name: None if np.isnan(ml) else round(ml, 3) for name, ml in totals.items()}
        return {"kind": "labels", **facts, "layers": len(by_layer), "volumes_ml": volumes}
    return {"kind": "scan", **facts, "range_hu": [float(image.hu.min()), float(image.hu.max())]}


def _model(path: PathLike) -> dict[str, Any]:
    from sparsight.ct.model import CtModel  # these load numba, which no other kind of file needs
    from sparsight.slides.model import SlideModel

    model: Any = load_model(path, CtModel) if model_kind(path) == CtModel.KIND else load_model(path, SlideModel)
    facts = {field.name: getattr(model, field.name) for field in dataclasses.fields(model)}
    if "experience" in facts:
        facts["experience"] = dataclasses.asdict(facts["experience"])
    learner = facts.pop("segmenter", None) or facts.pop("classifier")
    facts |= {"classes": model.classes, "settings": dataclasses.asdict(learner.settings)}
    return {"kind": "model", "type": model.KIND, "hash": model_hash(model), **facts}
