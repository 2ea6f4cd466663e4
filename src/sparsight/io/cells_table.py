"""Cells as rows of a table: our own CSV, QuPath's measurements, and the like."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from sparsight.errors import InputError
from sparsight.io.files import PathLike
from sparsight.io.numbers import NotNumbersError, numbers
from sparsight.io.tables import RaggedTableError, column_key, read_table, write_table
from sparsight.slides.cells import Cells

# The name of the x column, whether it is in µm, and whether it counts from the slide's bounds.
_POSITIONS = {
    "x": (False, False),
    "centroid x um": (True, True),
    "centroid x px": (False, True),
    "centroid x": (False, False),
    "centroid_x": (False, False),
    "x_centroid": (False, False),
    "x_um": (True, False),
    "x (um)": (True, False),
    "axis-1": (False, False),
    "centroid-1": (False, False),
}
_NOT_CELLS = ("annotation", "image", "tma core")
_QUPATH_COLUMNS = ("image", "object type", "name", "class", "classification", "centroid x um", "centroid y um")


def _y_name(x_name: str) -> str:
    return x_name.replace("-1", "-0") if x_name.endswith("-1") else x_name.replace("x", "y", 1)


def _position_column(names: set[str]) -> str | None:
    """The name of the x column, if the `column_key` names have one with its y."""
    return next((x for x in _POSITIONS if {x, _y_name(x)} <= names), None)


def read_cell_table(path: Path) -> Cells:
    """Read a row a cell. Other columns become features: numbers where they all are, and else text."""
    needs = "the columns x and y, or QuPath's centroids"
    try:
        table = read_table(path, lambda names: bool(_position_column(names)), needs, numeric=_may_be_numbers)
    except RaggedTableError as ragged:
        # QuPath's own columns come first, so they hold even where the measurements' names have run together.
        try:
            table = read_table(
                path, lambda names: "centroid x um" in names, needs, _QUPATH_COLUMNS.__contains__, _may_be_numbers
            )
        except InputError:
            raise ragged from None
    columns = {column_key(name): name for name in table}
    x_name = _position_column(set(columns)) or ""
    if "image" in columns and table[columns["image"]].nunique() > 1:
        raise InputError("holds the cells of several images: export one table an image")
    if "object type" in columns:
        kinds = table[columns["object type"]]
        table = table[~kinds.isin([kind for kind in kinds.unique() if kind.lower() in _NOT_CELLS])]
    xy = np.column_stack([numbers(table.pop(columns[name])) for name in (x_name, _y_name(x_name))])
    if not np.isfinite(xy).all():
        raise InputError(f"line {table.index[np.isfinite(xy).all(axis=1).argmin()]} has no position")
    classes = {columns[name]: "class" for name in ("classification", "class") if name in columns}
    features = pd.DataFrame({name: _typed(table[name]) for name in table}, copy=False).rename(
        columns=dict(list(classes.items())[-1:])
    )
    in_microns, from_bounds = _POSITIONS[x_name]
    return Cells(xy, features, in_microns=in_microns, from_bounds=from_bounds)


def _may_be_numbers(key: str) -> bool:
    return not key.startswith("class") and key not in ("image", "object type")


def _typed(column: pd.Series) -> np.ndarray:
    if _may_be_numbers(column_key(column.name)) and _starts_with_numbers(column):
        with suppress(InputError):
            return np.array(numbers(column))
    return column.to_numpy()


def _starts_with_numbers(column: pd.Series) -> bool:
    """Spares a million identifiers the search for a way to read them as numbers."""
    try:
        numbers(column.head(100))
    except InputError as error:
        return not isinstance(error, NotNumbersError)
    return True


def write_cell_table(path: PathLike, cells: Cells) -> None:
    """Write ``x,y`` in full-resolution pixels, then the features."""
    positions = pd.DataFrame(cells.xy.astype(float).round(2), columns=["x", "y"])
    write_table(path, pd.concat([positions, cells.features.drop(columns=["x", "y"], errors="ignore")], axis=1))
