"""Slides, and what the user has said about each."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from sparsight.errors import InputError, naming
from sparsight.io.cells import JSON, read_cells
from sparsight.io.files import PathLike, extension, stem
from sparsight.io.numbers import numbers
from sparsight.io.slides import SLIDES, dicom_slide_file, read_slide
from sparsight.io.tables import write_table
from sparsight.names import class_key
from sparsight.slides.cells import Cells, Region
from sparsight.slides.slide import Slide
from sparsight.workflows.batch import Input

SLIDE_COLUMNS = ("label", "cells", "regions", "group", "patient", "mpp")


@dataclass(frozen=True)
class SlideCase:
    """A slide, and what the user has said about it.

    Attributes
    ----------
    open : callable
        Opens the slide.
    cells, regions : callable, optional
        Give cells that take the place of detection, and regions that limit the cells, on the open slide.
    path : Path, optional
        The slide's file. Only slides from files are cached.
    columns, files : dict
        Its row of a cohort table, and the absolute paths in that.
    """

    name: str
    open: Callable[[], Slide]
    label: str = ""
    cells: Callable[[Slide], Cells] | None = None
    regions: Callable[[Slide], tuple[Region, ...]] | None = None
    path: Path | None = None
    columns: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)

    @property
    def group(self) -> str:
        """Slides of one group, or else of one patient, are never split between training and testing."""
        return class_key(self.columns.get("group") or self.columns.get("patient") or "") or self.name

    @classmethod
    def from_input(cls, each: Input, mpp: float | None = None) -> "SlideCase":
        """From a path or a cohort's row, whose own ``mpp`` comes before the one given here."""

        def open_slide() -> Slide:
            with naming(each.path):
                text = each.row.get("mpp")
                own = numbers(pd.Series([text], [each.line], name="mpp"))[0] if text else np.nan
            return read_slide(each.path, mpp if np.isnan(own) else float(own))

        cells, regions = each.file("cells"), each.file("regions")
        return cls(
            each.given,
            open_slide,
            each.row.get("label", ""),
            partial(read_cells, cells) if cells else None,
            partial(_read_regions, regions) if regions else None,
            each.path,
            dict(each.row),
            {name: str(path.absolute()) for name, path in (("cells", cells), ("regions", regions)) if path},
        )


def _read_regions(path: Path, slide: Slide) -> tuple[Region, ...]:
    regions = read_cells(path, slide).regions
    if not regions:
        raise InputError(f"{path}: holds no region")
    return regions


def folder_cases(folder: PathLike) -> list[SlideCase]:
    """The slides anywhere below a folder, without labels. A folder of DICOM files is one slide.

    A slide's cells are taken from the one cell file below the folder that is named after it.
    """
    files = sorted(path for path in Path(folder).rglob("*") if path.is_file() and not path.name.startswith("."))
    paths = [path for path in files if extension(path) in SLIDES]
    paths += filter(dicom_slide_file, sorted({path.parent for path in files if extension(path) == ".dcm"}))
    if not paths:
        raise InputError(f"{folder}: holds no slide")
    cell_files = defaultdict(list)
    for path in files:
        if extension(path) in (*JSON, ".csv", ".tsv", ".txt"):
            cell_files[re.sub(r"[ _.-]+(cells|detections)$", "", stem(path).casefold())].append(path)
    namesakes = Counter(stem(path).casefold() for path in paths)

    def with_cells(path: Path) -> Input:
        found = [each for name in {stem(path).casefold(), path.name.casefold()} for each in cell_files[name]]
        beside = [each for each in found if each.parent == path.parent]
        found = beside or (found if namesakes[stem(path).casefold()] == 1 else [])
        found = [each for each in found if extension(each) in JSON] or found  # these have outlines too
        if len(found) > 1:
            raise InputError(f"{path}: its cells could be {found[0]} or {found[1]}: say which in a cohort table")
        return Input(str(path), path, {"cells": str(found[0].absolute())} if found else {})

    return [SlideCase.from_input(with_cells(path)) for path in paths]


def cell_classes_in(cases: Sequence[SlideCase], most_slides: int = 8) -> list[str]:
    """The classes of the supplied cells on some of the slides, the commonest first."""
    supplied, counts = [case for case in cases if case.cells], Counter[str]()
    for case in supplied[:: -(-len(supplied) // most_slides) or 1]:
        assert case.cells is not None
        counts.update(case.cells(case.open()).features.get("class", pd.Series()).value_counts().to_dict())
    if not (names := [str(name) for name, _ in counts.most_common() if name]):
        raise InputError("no slide has cells with classes: put QuPath's exports beside the slides, under their names")
    return names


def write_cohort(path: PathLike, cases: Sequence[SlideCase]) -> None:
    """Write slides from files as a cohort table."""
    for case in cases:
        if case.path is None or bool(case.cells) != ("cells" in case.files):
            raise InputError(f"{case.name}: it or its cells came from a layer, and a table lists files")
    rows = [
        {"image": str(case.path and case.path.absolute()), **case.columns, **case.files, "label": case.label}
        for case in cases
    ]
    table = pd.DataFrame(rows).fillna("")
    write_table(path, table.loc[:, (table != "").any() | (table.columns == "label")])
