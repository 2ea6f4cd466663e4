"""The report on a cohort of scans."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from PIL import Image

from sparsight.ct.classes import collections_among, colour_of
from sparsight.ct.measures import column_name
from sparsight.ct.model import CtModel
from sparsight.ct.resize import bounds
from sparsight.ct.scan import LabelMap, Scan, as_grey
from sparsight.errors import InputError
from sparsight.io.files import PathLike
from sparsight.names import class_key
from sparsight.reports.pages import figure_address, picture_address, write_page
from sparsight.reports.timeline import timeline

SLICES, HEIGHT = 5, 230


def overlay(scan: Scan, labels: LabelMap) -> str:
    """The address of a strip of slices with their labels. One of them has the most collection."""
    counts = labels.counts
    held = np.flatnonzero(counts[:, 1:].any(axis=1))
    if not len(held):
        return picture_address(np.zeros((HEIGHT, HEIGHT, 3), np.uint8))
    shown = np.unique(held[(np.linspace(0.25, 0.85, SLICES) * len(held)).astype(int)])
    if (collection := counts[:, collections_among(labels.classes)].sum(axis=1)).any():
        shown[np.abs(shown - collection.argmax()).argmin()] = collection.argmax()
    row_mm, column_mm = scan.grid.pixel_mm
    box = bounds(np.asarray(labels.values.any(axis=0)), round(12 / row_mm))
    rows, columns = scan.hu[0][box].shape
    size = max(1, round(HEIGHT * columns * column_mm / (rows * row_mm))), HEIGHT
    colours = np.array([colour_of(value, labels.classes) for value in range(256)])
    opacity = np.array([0, *[0.22 if value == 1 else 0.45 for value in range(1, 256)]])[:, None]
    pictures = []
    for z in shown:
        grey = np.asarray(Image.fromarray(as_grey(scan.hu[z][box])).resize(size))[..., None]
        values = np.asarray(Image.fromarray(labels.values[z][box]).resize(size, Image.Resampling.NEAREST))
        pictures.append(grey + opacity[values] * (colours[values] - grey))
    return picture_address(np.hstack(pictures).astype(np.uint8))


def write_ct_report(
    path: PathLike, table: pd.DataFrame, overlays: Sequence[str], errors: Sequence[InputError], model: CtModel
) -> None:
    """Write the page for rows as ``volumes.csv`` has them."""
    numbers = _numbers(table, model.classes)
    scans = [
        row | {"overlay": picture, "numbers": ["" if np.isnan(each) else f"{each:.1f}" for each in own]}
        for row, picture, own in zip(table.to_dict("records"), overlays, numbers.to_numpy(float), strict=True)
    ]
    times, order_note = timeline(table)
    by_patient = table[times.notna()].groupby(lambda row: class_key(table["patient"][row]), sort=False)
    write_page(
        path,
        "ct.html",
        model=model,
        errors=errors,
        headings=list(numbers),
        scans=sorted(scans, key=lambda scan: -len(scan["check"].split(";")) if scan["check"] else 0),
        legend={name: colour_of(value, model.classes) for value, name in model.classes.items()},
        changes={rows["patient"].iloc[0]: _change(rows, times[rows.index], model.classes) for _, rows in by_patient},
        order_note=order_note,
    )


def _numbers(table: pd.DataFrame, classes: Mapping[int, str]) -> pd.DataFrame:
    """The columns to show, under their headings."""
    headings = {f"{column_name(name)}_ml": f"{name} (mL)" for name in classes.values()}
    headings |= {"brain_to_csf": "brain : CSF", "ventricles_ml": "ventricles (mL)"}
    collections = [classes[value] for value in collections_among(classes)]
    for name in collections:
        whose = f"{name} " if len(collections) > 1 else ""
        for column, heading in (
            ("left_ml", "left (mL)"),
            ("right_ml", "right (mL)"),
            ("thickness_mm", "thickness (mm)"),
        ):
            headings[f"{column_name(name)}_{column}"] = whose + heading
    return table[[column for column in headings if column in table]].rename(columns=headings)


def _change(rows: pd.DataFrame, times: pd.Series, classes: Mapping[int, str]) -> str:
    from matplotlib.figure import Figure

    figure = Figure((3.1, 0.6 + 0.7 * len(classes)))
    margins = {"left": 0.27, "right": 0.93, "hspace": 0.25}
    panels = figure.subplots(len(classes), sharex=True, squeeze=False, gridspec_kw=margins)[:, 0]
    places, ticks = (list(part) for part in zip(*sorted(times), strict=True))
    rows = rows.loc[times.sort_values().index]
    for panel, (value, name) in zip(panels, classes.items(), strict=True):  # beside the brain, a collection is flat
        volumes = rows[f"{column_name(name)}_ml"]
        panel.plot(places, volumes, "o-", color=np.divide(colour_of(value, classes), 255), clip_on=False)
        panel.set(ylim=(0, 1.2 * volumes.fillna(0).max() + 1), xmargin=0.15)
        panel.set_ylabel(f"{name}\n(mL)", fontsize=8, parse_math=False)
        panel.tick_params(labelsize=8)
    step = -(-len(places) // 3)
    panels[-1].set_xticks(places[::step], ticks[::step], parse_math=False)
    panels[0].set_title(rows["patient"].iloc[0], fontsize=10, parse_math=False)
    return figure_address(figure)
