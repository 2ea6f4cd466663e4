"""The report on classified slides."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from sparsight.errors import InputError
from sparsight.filters import smooth
from sparsight.io.files import PathLike
from sparsight.reports.pages import picture_address, write_page
from sparsight.slides.cells import Cells
from sparsight.slides.evidence import weight_colours
from sparsight.slides.model import SlideModel, Verdict
from sparsight.slides.tissue import Tissue

SIDE = 280
MOST_BARS = 64
LEFT_OUT_COLOUR = np.array([255, 200, 0])


def slide_pictures(
    tissue: Tissue, cells: Cells, verdict: Verdict | None, artefacts: np.ndarray | None
) -> dict[str, Any]:
    """What the page shows of one slide: a thumbnail, a map of the evidence and the bars of its histogram."""
    slide = tissue.slide
    scale = max(slide.width, slide.height) / SIDE
    rows, columns = slide.shape_at(scale)
    if max(tissue.overview.shape[:2]) >= SIDE:
        thumbnail = np.asarray(Image.fromarray(tissue.overview).resize((columns, rows), Image.Resampling.LANCZOS))
    else:
        thumbnail = slide.region(0, 0, rows, columns, scale)
    shown = np.repeat(90 + 0.4 * thumbnail.mean(axis=2, keepdims=True), 3, axis=2)
    bars = []
    if verdict is not None:
        weights, edges = verdict.code_weights, (np.arange(rows + 1), np.arange(columns + 1))
        x, y = cells.xy.T / scale
        largest = np.abs(weights[verdict.histogram > 0]).max()
        count, total = (
            smooth(
                np.histogram2d(y, x, edges, weights=each)[0],
                float(np.clip(2 / tissue.mpp / scale, 1, 4)),
            )
            for each in (None, weights[verdict.codes])
        )
        opacity = (1.5 * count / np.percentile(count[count > 0], 90)).clip(0, 1)[..., None]
        shown += opacity * (255 * weight_colours(total / count.clip(1e-9), largest) - shown)
        for code in np.sort(np.argsort(-verdict.histogram, kind="stable")[:MOST_BARS]):
            colour = tuple((255 * weight_colours(weights[code], largest)).astype(int).tolist())
            count = verdict.histogram[code]
            bars.append(
                {"code": code, "count": count, "height": 100 * count / verdict.histogram.max(), "colour": colour}
            )
    if artefacts is not None:
        left_out = np.asarray(Image.fromarray(artefacts).resize((columns, rows), Image.Resampling.NEAREST)) > 0
        shown[left_out] = (shown[left_out] + LEFT_OUT_COLOUR) / 2
    return {"thumbnail": picture_address(thumbnail), "map": picture_address(shown.astype(np.uint8)), "bars": bars}


def write_slide_report(
    path: PathLike, table: pd.DataFrame, pictures: Sequence[Any], errors: Sequence[InputError], model: SlideModel
) -> None:
    """Write the page for rows of results, with the most doubtful first."""
    slides = []
    for row, shown in zip(table.astype(object).where(table.notna(), "").to_dict("records"), pictures, strict=True):
        odds = {name: row[f"p_{name}"] for name in model.classes} if row["label"] else {}
        slides.append({"row": row, "odds": odds, "shown": shown if isinstance(shown, dict) else None})
    slides.sort(key=lambda slide: max(slide["odds"].values(), default=0))
    called = [slide["row"] for slide in slides if slide["row"].get("patient_label")]
    patients = {row.get("patient") or row["group"]: row for row in sorted(called, key=lambda row: row["patient_p"])}
    write_page(path, "slides.html", model=model, errors=errors, slides=slides, patients=patients)
