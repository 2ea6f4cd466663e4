"""Labels as DICOM Segmentation objects."""

import json
import warnings
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.misc import is_dicom

from sparsight.ct.classes import collections_among, colour_of
from sparsight.ct.grid import Grid
from sparsight.ct.scan import LabelMap
from sparsight.errors import InputError, naming
from sparsight.io.dicom import frame_attribute, upright
from sparsight.io.dicom_pixels import stored_frames
from sparsight.io.files import PathLike, reading, writing
from sparsight.io.limits import check_voxel_count
from sparsight.io.segments import Segment, layered
from sparsight.names import class_key

# This warning would print the patient's name, which is not ours to mend.
warnings.filterwarnings("ignore", "The string .* is unlikely to represent the intended person name")

_MAKER = "Sparsight"
_TISSUE = ("85756007", "SCT", "Tissue")
_ALTERED = ("49755003", "SCT", "Morphologically Abnormal Structure")
_TYPES = {"brain": ("12738006", "SCT", "Brain"), "csf": ("65216001", "SCT", "Cerebrospinal Fluid")}

# A SEG must repeat these from its scan, and may leave them empty. Anonymisers often remove them.
_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)


def require_series(grid: Grid) -> None:
    if grid.series is None:
        raise InputError("a DICOM SEG refers to its scan's DICOM files, and this scan came from none: use seg.nrrd")


def write_dicom_seg(path: PathLike, labels: LabelMap) -> None:
    """Write a binary segment a class, with a frame for each frame of the scan's own series."""
    import highdicom  # slow to import

    with naming(path):
        require_series(labels.grid)
    series = labels.grid.series
    files = list(dict.fromkeys(frame.path for frame in series.frames))
    sources = [_source(file) for file in files]
    numbers = np.zeros(256, np.uint8)
    numbers[list(labels.classes)] = range(1, len(labels.classes) + 1)
    frames = numbers[upright(series.stored_grid)[1].from_held(labels.values)]
    order = sorted(range(len(frames)), key=lambda z: (files.index(series.frames[z].path), series.frames[z].index))
    try:
        seg = highdicom.seg.Segmentation(
            sources,
            frames[order],
            "BINARY",
            list(_descriptions(labels)),
            series_instance_uid=highdicom.UID(),
            series_number=9000,
            sop_instance_uid=highdicom.UID(),
            instance_number=1,
            manufacturer=_MAKER,
            manufacturer_model_name=_MAKER,
            software_versions=version("napari-sparsight"),
            device_serial_number="none",
            series_description="Sparsight labels, for research",
            omit_empty_frames=False,
        )
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{path}: no DICOM SEG can refer to this series ({error}): use seg.nrrd") from error
    seg.SpecificCharacterSet = "ISO_IR 192"
    seg.ImageComments = json.dumps({"values": list(labels.classes), "provenance": dict(labels.provenance)})
    with writing(path) as temporary:
        seg.save_as(temporary)


def _source(file: Path) -> pydicom.Dataset:
    with reading(file, "DICOM"):
        header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
        header.decode()
    for keyword in _MAY_BE_EMPTY:
        header.setdefault(keyword)
    if not header.get("FrameOfReferenceUID"):
        header.FrameOfReferenceUID = pydicom.uid.generate_uid(entropy_srcs=[str(header.get("SeriesInstanceUID"))])
    return header


def _descriptions(labels: LabelMap) -> Iterator[Any]:
    import highdicom
    from skimage.color import rgb2lab

    concept = highdicom.sr.CodedConcept
    algorithm = highdicom.AlgorithmIdentificationSequence(
        _MAKER, concept("123110", "DCM", "Artificial Intelligence"), version("napari-sparsight")
    )
    for number, (value, name) in enumerate(labels.classes.items(), start=1):
        category = _ALTERED if value in collections_among(labels.classes) else _TISSUE
        label, kind = " ".join(name.replace("\\", "/").split())[:64], _TYPES.get(class_key(name), category)
        segment = highdicom.seg.SegmentDescription(
            number, label, concept(*category), concept(*kind), "SEMIAUTOMATIC", algorithm
        )
        lab = rgb2lab(np.array(colour_of(value, labels.classes), np.uint8))
        segment.RecommendedDisplayCIELabValue = (
            ((lab + np.array([0, 128, 128])) / [100, 255, 255] * 65535).astype(int).tolist()
        )
        yield segment


def is_dicom_seg(path: PathLike) -> bool:
    with reading(path, "DICOM"):
        if not (Path(path).is_file() and is_dicom(Path(path))):
            return False
        meta = pydicom.filereader.read_file_meta_info(Path(path))
        return bool(meta.get("MediaStorageSOPClassUID") == pydicom.uid.SegmentationStorage)


def read_dicom_seg(path: PathLike) -> list[LabelMap]:
    """A layer of labels, or more where segments overlap. A fractional segment is cut at one half."""
    with reading(path, "a DICOM SEG"):
        seg = pydicom.dcmread(Path(path))
        frames = range(int(seg.get("NumberOfFrames") or 1))
        check_voxel_count([len(frames), seg.Rows, seg.Columns])
        is_ours = seg.get("Manufacturer") == _MAKER
        stored, slices = _stored_grid(seg, len(frames), omits_frames=not is_ours)
        masks = stored_frames(seg) > seg.get("MaximumFractionalValue", 1) / 2
        numbers = np.array(
            [frame_attribute(seg, i, "SegmentIdentificationSequence", "ReferencedSegmentNumber") for i in frames]
        )
        note: Any = json.loads(seg.ImageComments) if is_ours else {"values": range(1, 2**16), "provenance": {}}

        def segment(item: pydicom.Dataset, value: int) -> Segment:
            mask, own = np.zeros(stored.shape, bool), numbers == item.SegmentNumber
            mask[slices[own]] = masks[own]
            return str(item.SegmentLabel), value, mask, True

        layers, names = layered(map(segment, seg.SegmentSequence, note["values"]), stored.shape)
        grid, order = upright(stored)
        return [LabelMap(np.ascontiguousarray(order.to_held(each)), grid, names, note["provenance"]) for each in layers]


def _stored_grid(seg: pydicom.Dataset, frames: int, omits_frames: bool) -> tuple[Grid, np.ndarray]:
    """The slices, and the one that each frame lies on. Empty ones are put back, or their neighbours would swell."""
    places = np.array(
        [frame_attribute(seg, i, "PlanePositionSequence", "ImagePositionPatient") for i in range(frames)], float
    )
    cosines = np.array(frame_attribute(seg, 0, "PlaneOrientationSequence", "ImageOrientationPatient"), float)
    spacing, gap, thickness = (
        frame_attribute(seg, 0, "PixelMeasuresSequence", keyword)
        for keyword in ("PixelSpacing", "SpacingBetweenSlices", "SliceThickness")
    )
    normal, gap = np.cross(cosines[:3], cosines[3:]), abs(float(gap or thickness or np.nan))
    heights = (places @ normal).round(2)
    known, first = np.unique(heights, return_index=True)
    steps = np.maximum(np.round(np.diff(known) / gap), 1) if omits_frames and gap > 0 else np.ones(len(known) - 1)
    indices = np.r_[0, steps.cumsum()].astype(int)
    shape = int(indices[-1]) + 1, seg.Rows, seg.Columns
    check_voxel_count(shape)
    origins = np.column_stack([np.interp(range(shape[0]), indices, axis) for axis in places[first].T])
    grid = Grid(shape, origins, cosines[3:] * float(spacing[0]), cosines[:3] * float(spacing[1]), gap)
    return grid, indices[np.searchsorted(known, heights)]
