"""Labels for other programs, read back through libraries that did not write them."""

import highdicom
import nrrd
import numpy as np
import pandas as pd
import pydicom
import pytest
import SimpleITK as sitk
from helpers import QUICK, dice, phantom, write_series

from sparsight.ct.scan import LabelMap
from sparsight.errors import InputError, InputWarning
from sparsight.io.models import save_model
from sparsight.io.scans import read_label_layers, read_labels, read_scan, write_labels, write_scan
from sparsight.workflows.ct_training import train_on_cohort

NAMES = {1: "brain", 2: "Liquor (größer) 100%", 7: "subdural"}


def marked_series(folder, **options):
    """A series in which each voxel's value says which label it gets."""
    values = np.random.default_rng(0).choice(np.array([0, 1, 2, 7], np.uint8), (5, 9, 12))
    scan = read_scan(write_series(folder, values.astype(np.int16), options.pop("table_mm", range(0, 15, 3)), **options))
    return LabelMap(scan.hu.astype(np.uint8), scan.grid, NAMES)


@pytest.mark.parametrize("cosines", [None, [-1, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, -1]])
def test_seg_nrrd_lies_on_the_series_in_itk_with_names_and_colours(tmp_path, cosines):
    labels = marked_series(tmp_path / "ct", cosines=cosines, spacing=(0.5, 0.8))
    write_labels(tmp_path / "a.seg.nrrd", labels)
    scan = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path / "ct")))
    written = sitk.ReadImage(tmp_path / "a.seg.nrrd")
    moved = sitk.Resample(written, scan, interpolator=sitk.sitkNearestNeighbor)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(moved), sitk.GetArrayFromImage(scan))
    assert {
        int(written.GetMetaData(f"Segment{n}_LabelValue")): written.GetMetaData(f"Segment{n}_Name") for n in range(3)
    } == NAMES
    assert np.argmax(list(map(float, written.GetMetaData("Segment2_Color").split()))) == 2
    again = read_labels(tmp_path / "a.seg.nrrd")
    np.testing.assert_array_equal(again.values, labels.values)
    assert again.classes == NAMES


@pytest.mark.parametrize(
    "geometry",
    [
        {},
        {"tilt": 17, "table_mm": [0, 1, 5, 9, 16]},
        {"cosines": [0, 1, 0, 0, 0, -1]},
        {"cosines": [1, 0, 0, 0, -1, 0]},
    ],
)
def test_each_frame_of_a_dicom_seg_lies_on_the_file_that_it_names(tmp_path, geometry):
    labels = marked_series(tmp_path / "ct", **geometry)
    write_labels(tmp_path / "ct/seg.dcm", labels)
    seg, sources = highdicom.seg.segread(tmp_path / "ct/seg.dcm"), [*map(pydicom.dcmread, tmp_path.glob("ct/s1*"))]
    assert seg.ReferencedSeriesSequence[0].SeriesInstanceUID == sources[0].SeriesInstanceUID
    assert [each.SegmentLabel for each in seg.SegmentSequence] == list(NAMES.values())
    frames = seg.get_pixels_by_source_instance([each.SOPInstanceUID for each in sources], combine_segments=True)
    np.testing.assert_array_equal(np.take([0, *NAMES], frames), [each.pixel_array - 100 for each in sources])
    again = read_labels(tmp_path / "ct/seg.dcm")
    assert again.grid.coincides(read_scan(tmp_path / "ct").grid)
    np.testing.assert_array_equal(again.values, labels.values)
    assert again.classes == NAMES


def test_slices_that_another_programs_seg_omits_stay_empty(tmp_path):
    labels = marked_series(tmp_path / "ct", SliceThickness=3)
    labels.values[1:3] = 0
    write_labels(tmp_path / "seg.dcm", labels)
    seg = pydicom.dcmread(tmp_path / "seg.dcm")
    kept = seg.pixel_array.any(axis=(1, 2))
    seg.PixelData, seg.NumberOfFrames, seg.Manufacturer = (
        pydicom.pixels.pack_bits(seg.pixel_array[kept]),
        kept.sum(),
        "Other",
    )
    seg.PerFrameFunctionalGroupsSequence = [seg.PerFrameFunctionalGroupsSequence[int(i)] for i in np.flatnonzero(kept)]
    seg.save_as(tmp_path / "seg.dcm")
    np.testing.assert_array_equal(read_labels(tmp_path / "seg.dcm", on=labels.grid).values > 0, labels.values > 0)


def test_the_command_writes_each_format_and_carries_on_from_it(tmp_path, monkeypatch, command, ct_model):
    monkeypatch.chdir(tmp_path)
    save_model("m.sparsight", ct_model)
    write_series(tmp_path / "p", phantom(0).scan.hu, 6 * np.arange(22), spacing=phantom(0).scan.grid.pixel_mm, tilt=9)
    write_scan("a.nii.gz", phantom(0).scan)
    words = ("ct", "segment", "p", "--model", "m.sparsight", "-o", "out", "--format")
    for name, extension in (("nii.gz", "nii.gz"), ("seg.nrrd", "seg.nrrd"), ("dicom-seg", "dcm")):
        command(*words, name)
        written = (tmp_path / f"out/p_labels.{extension}").stat().st_mtime_ns
        command(*words, name)
        assert (tmp_path / f"out/p_labels.{extension}").stat().st_mtime_ns == written
    command("ct", "volumes", *tmp_path.glob("out/p_labels*"), "-o", "again.csv")
    both = pd.concat(map(pd.read_csv, ["again.csv", "out/volumes.csv"]))
    assert (len(both), both.subdural_left_ml.nunique(), both.brain_ml.nunique()) == (6, 1, 1)
    assert "came from none" in command(*words, "dicom-seg", "a.nii.gz", fails=True)


def write_as_slicer(path, grid, segments, corner=(3, 10, 8)):
    """Cropped, with a layer a segment and label values of its own."""
    layers = np.array(
        [(9 - n) * mask[corner[0] :, corner[1] :, corner[2] :].T for n, mask in enumerate(segments.values())], "u1"
    )
    header = {"space": "right-anterior-superior", "kinds": ["list", *["domain"] * 3]}
    header["space directions"] = np.vstack([[np.nan] * 3, grid.affine[:3, 2::-1].T * [-1, -1, 1]])
    header["space origin"] = (grid.affine @ [*corner, 1])[:3] * [-1, -1, 1]
    for n, name in enumerate(segments):
        header |= {f"Segment{n}_Name": name, f"Segment{n}_Layer": str(n), f"Segment{n}_LabelValue": str(9 - n)}
    nrrd.write(str(path), layers, header)


def test_slicers_overlapping_segments_train_by_name_and_never_vanish_silently(tmp_path):
    made = phantom(0)
    truth, grid = made.labels.values * (np.arange(22) >= 3)[:, None, None], made.scan.grid
    write_scan(tmp_path / "a.nii.gz", made.scan)
    write_as_slicer(tmp_path / "a.seg.nrrd", grid, {"Subdural": truth == 3, "BRAIN": truth > 0, "CSF": truth == 2})
    assert len(read_label_layers(tmp_path / "a.seg.nrrd")) == 2
    with pytest.raises(InputError, match=r"'BRAIN' and 'CSF'.* overlap"):
        read_labels(tmp_path / "a.seg.nrrd")
    (tmp_path / "c.csv").write_text("image,labels\na.nii.gz,a.seg.nrrd\n")
    with pytest.warns(InputWarning, match="smaller segment"):
        assert train_on_cohort(tmp_path / "c.csv", settings=QUICK).classes == {1: "BRAIN", 2: "CSF", 3: "Subdural"}
    with pytest.warns(InputWarning):
        assert dice(read_labels(tmp_path / "a.seg.nrrd", grid, overlaps=True).values == 9, truth == 3) == 1
    write_as_slicer(tmp_path / "b.seg.nrrd", grid, {"one": truth == 3, "other": truth == 3})
    with pytest.raises(InputError, match="wholly under"):
        read_labels(tmp_path / "b.seg.nrrd", overlaps=True)
