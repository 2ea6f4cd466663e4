"""DICOM CT series. Geometry comes from slice positions, never from the tilt or thickness tags."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.misc import is_dicom

from sparsight.ct.grid import SAME_PLACE_MM, Grid, Source
from sparsight.ct.scan import TISSUE_HU, Scan
from sparsight.errors import InputError
from sparsight.io.dicom_pixels import stored_frames
from sparsight.io.files import PathLike, reading
from sparsight.io.limits import check_voxel_count
from sparsight.threads import thread_map

AXIAL = np.cos(np.radians(45))
AIR_HU = -1024


@dataclass(frozen=True, eq=False)
class Frame:
    """One slice of one file. Vectors are in LPS mm."""

    path: Path
    index: int
    origin: np.ndarray
    slope: float
    intercept: float


@dataclass(frozen=True, eq=False)
class Series:
    """The frames of one series that share a size and an orientation."""

    uid: str
    number: str
    description: str
    modality: str
    date: str
    size: tuple[int, int]
    row_step: np.ndarray
    column_step: np.ndarray
    thickness_mm: float
    frames: list[Frame]

    @property
    def normal(self) -> np.ndarray:
        normal = np.cross(self.column_step, self.row_step)
        return normal / np.linalg.norm(normal)

    @property
    def stored_grid(self) -> Grid:
        """The frames in their order, with their rows and columns as they are stored."""
        origins = np.array([frame.origin for frame in self.frames])
        return Grid((len(origins), *self.size), origins, self.row_step, self.column_step, self.thickness_mm)

    @property
    def is_axial(self) -> bool:
        return bool(abs(self.normal[2]) > AXIAL)

    def __str__(self) -> str:
        plane = "axial" if self.is_axial else "not axial"
        return f"{self.number} {self.description!r} ({self.modality}, {len(self.frames)} slices, {plane}, {self.uid})"


class SeveralSeriesError(InputError):
    """The user has to choose one of `series`."""

    def __init__(self, problem: str, series: list[Series]) -> None:
        super().__init__("\n  ".join([f"{problem}; choose a series by its number or UID:", *map(str, series)]))
        self.series = series


def find_series(path: PathLike, subfolders: bool = True) -> list[Series]:
    """Every stack of slices in a DICOM file, or anywhere below a folder. Other files are passed over."""
    path = Path(path)
    with reading(path, "DICOM"):
        everything = sorted(path.glob("**/*" if subfolders else "*")) if path.is_dir() else [path]
        files = [file for file in everything if file.is_file() and _claims_to_be_dicom(file)]
        stacks: list[Series] = []
        seen = set()
        for file in files:
            with reading(file, "DICOM"):
                header = pydicom.dcmread(file, defer_size=4096, force=True)
                for single in _frames_of(file, header):
                    # A copy of a file is no new slice. Some anonymisers give all slices one UID.
                    identity = (
                        header.get("SOPInstanceUID", file),
                        single.uid,
                        single.frames[0].index,
                        *single.frames[0].origin,
                    )
                    if identity not in seen:
                        seen.add(identity)
                        _add_to_stack(single, stacks)
        return stacks


def _claims_to_be_dicom(file: Path) -> bool:
    hidden = file.name.startswith("._")  # macOS leaves one beside each file on a memory stick
    return not hidden and (file.suffix.lower() == ".dcm" or is_dicom(file))


def _frames_of(file: Path, header: pydicom.Dataset) -> list[Series]:
    """Each frame of a file as a stack of one. Scouts, reports and screenshots have none."""
    kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    if "PixelData" not in header:
        if kind is None or "Image Storage" in kind.name:
            raise InputError("is cut short or is not DICOM: it has no pixels")
        return []
    is_scout = "LOCALIZER" in header.get("ImageType", ())
    if is_scout or header.get("SamplesPerPixel", 1) != 1 or header.get("Modality") == "SEG":
        return []
    check_voxel_count([int(header.get("NumberOfFrames") or 1), max(header.Rows, 128), max(header.Columns, 128)])
    singles = []
    for index in range(int(header.get("NumberOfFrames") or 1)):
        position = frame_attribute(header, index, "PlanePositionSequence", "ImagePositionPatient")
        cosines = frame_attribute(header, index, "PlaneOrientationSequence", "ImageOrientationPatient")
        spacing = frame_attribute(header, index, "PixelMeasuresSequence", "PixelSpacing")
        if not (position and cosines and spacing):
            if header.get("Modality") == "CT" and kind == pydicom.uid.CTImageStorage and spacing:
                raise InputError("has no slice position or orientation")
            continue
        slope = frame_attribute(header, index, "PixelValueTransformationSequence", "RescaleSlope") or 1
        intercept = frame_attribute(header, index, "PixelValueTransformationSequence", "RescaleIntercept") or 0
        singles.append(
            Series(
                uid=str(header.get("SeriesInstanceUID", "")),
                number=str(header.get("SeriesNumber") or "?"),
                description=str(header.get("SeriesDescription", "")),
                modality=str(header.get("Modality") or "CT"),
                date=str(header.get("StudyDate") or ""),
                size=(header.Rows, header.Columns),
                row_step=np.array(cosines[3:], float) * float(spacing[0]),
                column_step=np.array(cosines[:3], float) * float(spacing[1]),
                thickness_mm=float(frame_attribute(header, index, "PixelMeasuresSequence", "SliceThickness") or np.nan),
                frames=[Frame(file, index, np.array(position, float), float(slope), float(intercept))],
            )
        )
    return singles


def frame_attribute(header: pydicom.Dataset, index: int, group: str, keyword: str) -> Any:
    """An attribute of a frame: from its own functional group, the shared one, or the top level."""
    own = header.get("PerFrameFunctionalGroupsSequence", [])[index : index + 1]
    for groups in (*own, *header.get("SharedFunctionalGroupsSequence", [])):
        if groups.get(group) and keyword in groups.get(group)[0]:
            return groups.get(group)[0].get(keyword)
    return header.get(keyword)


def _add_to_stack(single: Series, stacks: list[Series]) -> None:
    for stack in stacks:
        if (stack.uid, stack.size) == (single.uid, single.size):
            drift = np.r_[stack.row_step - single.row_step, stack.column_step - single.column_step]
            if np.abs(drift).max() < 1e-3:
                stack.frames.extend(single.frames)
                return
    stacks.append(single)


def read_dicom(path: PathLike, series: str | None = None) -> Scan:
    """Read the one axial CT stack under `path`, or the series with the given number or UID."""
    with reading(path, "DICOM"):
        stack = _chosen(find_series(path), series)
        stack = replace(stack, frames=sorted(stack.frames, key=lambda frame: frame.origin @ stack.normal))
        if (np.diff(stack.stored_grid.heights_mm) < 5 * SAME_PLACE_MM).any():
            raise InputError("has two slices at one position, as repeated scans do: put each scan in its own folder")
        check_voxel_count(stack.stored_grid.shape)
        grid, order = upright(stack.stored_grid)
        hu = np.ascontiguousarray(order.to_held(_hounsfield_units(stack.frames, stack.size)))
        return Scan(hu, replace(grid, series=stack))


def _chosen(stacks: list[Series], series: str | None) -> Series:
    if not stacks:
        raise InputError("holds no DICOM slice with a position and a pixel size")
    candidates = [stack for stack in stacks if series is None or series in (stack.uid, stack.number)]
    if not candidates:
        raise SeveralSeriesError(f"has no series {series}", stacks)
    if not any(stack.modality == "CT" for stack in candidates):
        raise InputError(f"is {candidates[0].modality}, not CT")
    candidates = likeliest(candidates)
    if len(candidates) == 1:
        return candidates[0]
    if len({stack.uid for stack in candidates}) == 1:
        raise InputError("has a series whose slices differ in size or angle: put each part in its own folder")
    raise SeveralSeriesError(f"has {len(candidates)} stacks that could be the scan", candidates)


def likeliest(stacks: list[Series]) -> list[Series]:
    """CT before other modalities, stacks before single slices, and axial ones before the rest."""
    for preferred in (lambda s: s.modality == "CT", lambda s: len(s.frames) > 1, lambda s: s.is_axial):
        stacks = list(filter(preferred, stacks)) or stacks
    return stacks


def _hounsfield_units(frames: list[Frame], size: tuple[int, int]) -> np.ndarray:
    whole = all(frame.slope == 1 and frame.intercept.is_integer() for frame in frames)
    hu = np.empty((len(frames), *size), np.int16 if whole else np.float32)
    by_file = defaultdict(list)
    for z, frame in enumerate(frames):
        by_file[frame.path].append((z, frame))

    def decode(file: Path) -> None:
        with reading(file, "DICOM"):
            dataset = pydicom.dcmread(file, force=True)
            if "TransferSyntaxUID" not in dataset.file_meta:
                dataset.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
            stored = stored_frames(dataset)
            # Some scanners write a negative padding value as unsigned, so 16 bits are compared.
            # One that tissue can have too is no padding that can be told apart.
            padding = dataset.get("PixelPaddingValue")
            for z, frame in by_file[file]:
                values = stored[frame.index].astype(np.float32) * frame.slope + frame.intercept
                if isinstance(padding, int) and abs(padding * frame.slope + frame.intercept) > TISSUE_HU[1]:
                    values[stored[frame.index].astype(np.uint16) == padding % 2**16] = AIR_HU
                hu[z] = values.clip(AIR_HU, 2**15 - 1)

    thread_map(decode, by_file)
    return hu


def upright(stored: Grid) -> tuple[Grid, Source]:
    """Stored frames as scans are held, and the flips and swaps that take their pixels there."""
    even = Grid.from_affine(stored.shape, stored.affine)
    assert even.source is not None
    unevenness = stored.origins - np.linspace(stored.origins[0], stored.origins[-1], len(stored.origins))
    slice_axis, direction = even.source.orientation[0]
    if slice_axis == 0:
        origins, thickness = even.origins + unevenness[:: int(direction)], stored.thickness_mm
    elif np.abs(unevenness).max() < 10 * SAME_PLACE_MM:
        origins, thickness = even.origins, even.thickness_mm
    else:
        raise InputError("is neither axial nor evenly spaced")
    return Grid(even.shape, origins, even.row_step, even.column_step, thickness), even.source
