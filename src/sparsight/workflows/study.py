"""A cohort that is worked through scan by scan, and the folder that keeps that work."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from sparsight.ct.model import CtModel
from sparsight.ct.scan import LabelMap, Scan
from sparsight.errors import InputError
from sparsight.io.files import PathLike
from sparsight.io.scans import read_labels, read_scan, write_labels
from sparsight.io.tables import PATH_COLUMNS, write_table
from sparsight.progress import Progress, silent
from sparsight.workflows.batch import Input, Outcome, cohort_inputs, result_names
from sparsight.workflows.ct_segmenting import segment_inputs
from sparsight.workflows.ct_training import CT_COLUMNS

TABLE, MODEL = "study.csv", "model.sparsight"
REGION, DRAFT, STROKES, RESULT = ROLES = "region", "draft", "strokes", "labels"
ACCEPTED = "accepted"
_OWN_COLUMNS = ("status", "taught", "name")


@dataclass(frozen=True, eq=False)
class Work:
    """What has been done on one scan.

    Attributes
    ----------
    layers, painted : dict
        By role: labels on the scan's grid, and where the user has painted over computed ones.
    taught : tuple
        The roles of the layers that training learns from.
    lesson : LabelMap, optional
        Those layers as one, for when the scan is not open.
    """

    scan: Scan
    layers: Mapping[str, LabelMap] = field(default_factory=dict)
    painted: Mapping[str, np.ndarray] = field(default_factory=dict)
    taught: tuple[str, ...] = ()
    lesson: LabelMap | None = None


class Study:
    """``study.csv`` in `folder` is a cohort table whose ``labels`` are all that the user has labelled so far."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).absolute()
        if not (self.folder / TABLE).is_file():
            raise InputError(f"{folder}: holds no {TABLE}, so it is no study's folder")
        self.inputs = cohort_inputs(self.folder / TABLE, ["image"], [*CT_COLUMNS, *_OWN_COLUMNS])
        self.inputs = [replace(each, name=each.row["name"]) for each in self.inputs]
        self._names = result_names(self.inputs)
        self._stored: dict[Path, tuple[int, object]] = {}

    @classmethod
    def start(cls, scans: PathLike, folder: PathLike, progress: Progress = silent) -> Self:
        """Begin a study of a cohort table or a folder of scans. The work is kept in `folder`."""
        from sparsight.workflows.ct_cohorts import find_scans

        if Path(folder, TABLE).exists():
            raise InputError(f"{folder}: holds a study already: resume it, or choose another folder")
        if Path(scans).is_dir():
            rows = find_scans(scans, progress).to_dict("records")
            inputs = [Input(row["image"], Path(row["image"]), row) for row in rows]
        else:
            inputs = cohort_inputs(scans, ["image"], CT_COLUMNS)
        rows = [
            {"image": str(each.path.absolute()), **each.row, "name": name}
            | {column: str(path.absolute()) for column in PATH_COLUMNS if (path := each.file(column))}
            for each, name in zip(inputs, result_names(inputs), strict=True)
        ]
        write_table(Path(folder, TABLE), pd.DataFrame(rows))
        return cls(folder)

    def __len__(self) -> int:
        return len(self.inputs)

    def name(self, index: int) -> str:
        return self._names[index]

    def is_accepted(self, index: int) -> bool:
        return self.inputs[index].row["status"] == ACCEPTED

    def state(self, index: int) -> str:
        """How far a scan has come, in a word."""
        labelled = "labelled" if self.inputs[index].file("labels") else ""
        return ACCEPTED if self.is_accepted(index) else labelled or "segmented" * self._path(index, RESULT).exists()

    def lessons(self, but: int | None = None) -> list[Input]:
        """The scans that have labels to train on."""
        return [each for index, each in enumerate(self.inputs) if each.file("labels") and index != but]

    def load(self, index: int) -> Work:
        """A scan with its saved layers. The labels and mask that its cohort came with are its strokes and region."""
        each = self.inputs[index]
        scan = read_scan(each.path, each.row["series"] or None)
        paths = {role: path for role in ROLES if (path := self._path(index, role)).exists()}
        taught = tuple(each.row["taught"].split())
        for role, given in ((REGION, each.file("mask")), (STROKES, each.file("labels"))):
            if given and given.parent != self.folder:
                paths[role], taught = given, (*taught, *[STROKES] * (role == STROKES))
        layers = {role: read_labels(path, on=scan.grid, overlaps=True) for role, path in paths.items()}
        painted = {}
        for role, labels in layers.items():
            marks, made = self._path(index, f"{role}_painted"), labels.provenance
            if made.get("painted") and marks.exists() and not (role == RESULT and self.is_accepted(index)):
                painted[role] = read_labels(marks, on=scan.grid).values > 0
            else:  # what was accepted, or edited in another program, is the user's throughout
                painted[role] = np.full(scan.grid.shape, made.get("labels") != labels.checksum)
            self._stored[paths[role]] = labels.checksum, made.get("labels")
        if REGION in layers:  # another program's mask may hold any values
            layers[REGION] = replace(layers[REGION], values=(layers[REGION].values > 0).view(np.uint8))
        return Work(scan, layers, painted, taught)

    def save(self, index: int, work: Work, accept: bool = False) -> None:
        """Write whatever has changed. A layer that is no longer open stays as it was saved."""
        row = dict(self.inputs[index].row)
        row["status"] = ACCEPTED if accept else row["status"]
        for role, labels in work.layers.items():
            marks = work.painted.get(role)
            is_painted, is_final = marks is not None and bool(marks.any()), role == RESULT and row["status"] == ACCEPTED
            if marks is not None and is_painted:
                self._write(index, f"{role}_painted", LabelMap(marks.view(np.uint8), labels.grid, {1: "painted"}))
            made = {**labels.provenance, "scan": work.scan.checksum, "painted": is_painted}
            made |= {"labels": None if is_painted or is_final else labels.checksum} | (
                {"check": []} if is_final else {}
            )
            path = self._write(index, role, replace(labels, provenance=made))
            row["mask"] = f"./{path.name}" if role == REGION else row["mask"]
        if work.lesson is not None:
            row["labels"] = f"./{self._write(index, 'training', work.lesson).name}"
        elif {*row["taught"].split()} <= {*work.layers} and (row["taught"] or STROKES in work.layers):
            row["labels"] = ""  # its layers are still open, so the user has taken them out of training
        row["taught"] = " ".join(work.taught) if work.lesson is not None or not row["labels"] else row["taught"]
        if row != self.inputs[index].row:
            inputs = [replace(each, row=row) if place == index else each for place, each in enumerate(self.inputs)]
            write_table(self.folder / TABLE, pd.DataFrame([{"image": each.given, **each.row} for each in inputs]))
            self.inputs = inputs

    def segment(self, model: CtModel, progress: Progress = silent) -> Outcome:
        """Segment every scan that is neither corrected nor accepted, and write the volumes and the report of all."""
        hidden = ("labels", "taught", "name")
        inputs = [replace(each, row={k: v for k, v in each.row.items() if k not in hidden}) for each in self.inputs]
        return segment_inputs(inputs, model, self.folder, report=True, progress=progress)

    def _path(self, index: int, part: str) -> Path:
        return self.folder / f"{self._names[index]}_{part}.nii.gz"

    def _write(self, index: int, part: str, labels: LabelMap) -> Path:
        path, state = self._path(index, part), (labels.checksum, labels.provenance.get("labels"))
        if self._stored.get(path) != state:
            write_labels(path, labels)
            self._stored[path] = state
        return path
