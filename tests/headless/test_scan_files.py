import itertools

import nibabel as nib
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from helpers import ENCODERS, dicom_header, write_series

from sparsight.ct.scan import LabelMap
from sparsight.ct.volumes import class_volumes
from sparsight.errors import InputError
from sparsight.io.scans import read_labels, read_scan, write_labels

HU = np.random.default_rng(0).integers(-1000, 1000, (6, 14, 11)).astype(np.int16)
UNEVEN_MM = [0, 4, 8, 9.5, 16.5, 23.5]
AFFINE = np.array([[-0.5, 0, 0, 7], [0, -0.8, 0, -3], [0, 0, 5, 20], [0, 0, 0, 1]])
ORIENTATIONS = [
    np.column_stack([order, flips])
    for order in itertools.permutations(range(3))
    for flips in itertools.product((1, -1), repeat=3)
]


def random_labels(scan):
    return LabelMap((scan.hu % 4).astype(np.uint8), scan.grid, {1: "brain", 2: "csf", 3: "böse cyst"})


def assert_lies_on_scan_in_itk(path, labels):
    image, grid = sitk.ReadImage(str(path)), labels.grid
    for index in itertools.islice(np.ndindex(grid.shape), 0, None, 7):
        point = grid.origins[index[0]] + index[1] * grid.row_step + index[2] * grid.column_step
        assert image[image.TransformPhysicalPointToIndex(point.tolist())] == labels.values[index]


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_every_orientation_reads_alike_and_labels_go_back_on_its_own_grid(tmp_path, orientation):
    stored = nib.Nifti1Image(HU.T, AFFINE).as_reoriented(orientation)
    nib.save(stored, tmp_path / "scan.nii.gz")
    scan = read_scan(tmp_path / "scan.nii.gz")
    np.testing.assert_array_equal(scan.hu, HU)
    np.testing.assert_allclose(scan.grid.origins[0], [-7, 3, 20], atol=1e-5)
    write_labels(tmp_path / "labels.nii.gz", random_labels(scan))
    written = nib.load(tmp_path / "labels.nii.gz")
    np.testing.assert_array_equal(written.dataobj, np.asarray(stored.dataobj) % 4)
    np.testing.assert_allclose(written.affine, stored.affine, atol=1e-5)


@pytest.mark.parametrize(("unit", "per_mm"), [("meter", 0.001), ("mm", 1), ("micron", 1000), ("unknown", 1)])
def test_nifti_units_give_the_same_volume(tmp_path, unit, per_mm):
    image = nib.Nifti1Image(np.ones((10, 10, 10), np.uint8), np.diag([per_mm, per_mm, 2 * per_mm, 1]).astype(float))
    image.header.set_xyzt_units(unit)
    nib.save(image, tmp_path / "cube.nii")
    assert class_volumes(read_labels(tmp_path / "cube.nii"))["brain"] == pytest.approx(2)


@pytest.mark.parametrize(("space", "sign"), [("left-posterior-superior", 1), ("right-anterior-superior", -1)])
def test_nrrd_in_either_frame(tmp_path, space, sign):
    header = {"space": space, "space directions": np.diag([sign * 0.5, sign * 0.8, 5]), "space origin": [sign, 0, 2]}
    nrrd.write(str(tmp_path / "scan.nrrd"), HU.T, header)
    scan = read_scan(tmp_path / "scan.nrrd")
    np.testing.assert_array_equal(scan.hu, HU)
    np.testing.assert_allclose(scan.grid.origins[1], [1, 0, 7])


@pytest.mark.parametrize("syntax", [None, *ENCODERS])
def test_dicom_is_sorted_by_position_and_rescaled(tmp_path, syntax):
    scan = read_scan(write_series(tmp_path / "a" / "b", HU, UNEVEN_MM, spacing=(0.8, 0.5), syntax=syntax).parent)
    np.testing.assert_array_equal(scan.hu, HU)
    assert scan.grid.pixel_mm == pytest.approx((0.8, 0.5))
    np.testing.assert_allclose(np.diff(scan.grid.heights_mm), np.diff(UNEVEN_MM))


@pytest.mark.parametrize(
    "cosines", [[-1, 0, 0, 0, 1, 0], [0, 1, 0, 1, 0, 0], [-1, 0, 0, 0, -1, 0], [0, 1, 0, 0, 0, -1]]
)
def test_dicom_of_any_orientation_agrees_with_itk(tmp_path, cosines):
    write_series(tmp_path, HU, range(0, 18, 3), spacing=(0.8, 0.5), cosines=cosines)
    peer = sitk.DICOMOrient(sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path))), "LPS")
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.hu, sitk.GetArrayFromImage(peer))
    np.testing.assert_allclose(scan.grid.origins[0], peer.GetOrigin(), atol=1e-4)


def test_enhanced_multi_frame(tmp_path):
    def group(**sequences):
        item = pydicom.Dataset()
        for name, values in sequences.items():
            setattr(item, name, [pydicom.Dataset()])
            getattr(item, name)[0].update(values)
        return item

    dataset = dicom_header(14, 11, 1, kind=pydicom.uid.EnhancedCTImageStorage)
    dataset.NumberOfFrames, dataset.PixelData = 6, (HU[::-1] + 24).tobytes()
    dataset.SharedFunctionalGroupsSequence = [
        group(
            PlaneOrientationSequence={"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]},
            PixelMeasuresSequence={"PixelSpacing": [0.8, 0.5]},
            PixelValueTransformationSequence={"RescaleSlope": 1, "RescaleIntercept": -24},
        )
    ]
    positions = [{"ImagePositionPatient": [0, 0, z]} for z in UNEVEN_MM[::-1]]
    dataset.PerFrameFunctionalGroupsSequence = [group(PlanePositionSequence=each) for each in positions]
    dataset.save_as(tmp_path / "frames", enforce_file_format=True)
    scan = read_scan(tmp_path / "frames")
    np.testing.assert_array_equal(scan.hu, HU)
    np.testing.assert_allclose(scan.grid.heights_mm, UNEVEN_MM)


def test_the_one_axial_stack_is_taken_and_two_are_listed(tmp_path):
    write_series(tmp_path, HU, UNEVEN_MM, series=2)
    write_series(tmp_path, HU + 1, range(6), series=3, cosines=[0, 1, 0, 0, 0, -1])
    write_series(tmp_path, HU[:1], [0], series=4, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    (tmp_path / "notes.txt").write_text("not an image")
    np.testing.assert_array_equal(read_scan(tmp_path).hu, HU)
    write_series(tmp_path, HU + 2, UNEVEN_MM, series=5, SeriesDescription="Bone")
    with pytest.raises(InputError, match=r"(?s)2 stacks.*5 'Bone'"):
        read_scan(tmp_path)
    np.testing.assert_array_equal(read_scan(tmp_path, series="5").hu, HU + 2)


@pytest.mark.parametrize("name", ["labels.nii.gz", "labels.nrrd"])
@pytest.mark.parametrize("table_mm", [range(0, 30, 5), UNEVEN_MM])
@pytest.mark.parametrize("tilt", [0, 18.5, -30])
def test_labels_of_tilted_and_uneven_slices_lie_on_the_scan_and_come_back_unchanged(tmp_path, tilt, table_mm, name):
    scan = read_scan(write_series(tmp_path / "dicom", HU, table_mm, tilt=tilt))
    labels = random_labels(scan)
    write_labels(tmp_path / name, labels)
    again = read_labels(tmp_path / name)
    np.testing.assert_array_equal(again.values, labels.values)
    assert class_volumes(again) == pytest.approx(class_volumes(labels))
    assert_lies_on_scan_in_itk(tmp_path / name, labels)
    # Another program drops our note, and the labels must still find their slices.
    sitk.WriteImage(sitk.ReadImage(str(tmp_path / name)) + 0, str(tmp_path / "resaved.nii"))
    np.testing.assert_array_equal(read_labels(tmp_path / "resaved.nii", on=scan.grid).values, labels.values)


def test_volume_follows_the_true_positions(tmp_path):
    scan = read_scan(write_series(tmp_path, HU, UNEVEN_MM, tilt=20))
    full = LabelMap(np.ones(HU.shape, np.uint8), scan.grid)
    height_mm = (23.5 + 4 / 2 + 7 / 2) * np.cos(np.radians(20))
    assert class_volumes(full)["brain"] == pytest.approx(14 * 11 * height_mm / 1000)


def test_cropped_labels_are_matched_by_position_and_distant_ones_refused(tmp_path):
    nib.save(nib.Nifti1Image(HU.T, AFFINE), tmp_path / "scan.nii")
    grid, truth = read_scan(tmp_path / "scan.nii").grid, np.zeros(HU.shape, np.uint8)
    truth[2:4, 3:9, 1:5] = 2
    nib.save(nib.Nifti1Image(truth.T, AFFINE).slicer[1:6, 2:10, 2:5], tmp_path / "cropped.nii")
    np.testing.assert_array_equal(read_labels(tmp_path / "cropped.nii", on=grid).values, truth)
    nib.save(nib.Nifti1Image(truth.T, np.eye(4)), tmp_path / "lost.nii")
    with pytest.raises(InputError, match=r"lost\.nii: the labels do not lie on the scan"):
        read_labels(tmp_path / "lost.nii", on=grid)


@pytest.mark.parametrize("syntax", ENCODERS)
def test_damaged_compressed_frames_never_bring_the_process_down(tmp_path, syntax):
    file = next(write_series(tmp_path, HU[:1], [0], syntax=syntax).iterdir())
    whole, rng, refused = np.fromfile(file, np.uint8), np.random.default_rng(0), 0
    frame_bytes = len(pydicom.dcmread(file).PixelData)
    for _ in range(150):
        damaged = whole.copy()
        damaged[-frame_bytes + rng.integers(20, 120, 3)] = rng.integers(0, 256, 3)
        damaged.tofile(file)
        try:
            assert read_scan(file).hu.shape == (1, 14, 11)
        except InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize("keep", [0, 0.1, 0.7])
@pytest.mark.parametrize("name", ["scan.nii", "scan.nii.gz", "scan.nrrd", "s1_000.dcm"])
def test_a_truncated_file_is_refused_by_name(tmp_path, name, keep):
    write_series(tmp_path, HU, UNEVEN_MM)
    if not name.endswith(".dcm"):
        sitk.WriteImage(sitk.GetImageFromArray(HU), str(tmp_path / name))
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: int(keep * len(whole))])
    with pytest.raises(InputError, match=name):
        read_scan(tmp_path if name.endswith(".dcm") else tmp_path / name)


def test_mri_is_refused(tmp_path):
    with pytest.raises(InputError, match="is MR, not CT"):
        read_scan(write_series(tmp_path, HU, UNEVEN_MM, Modality="MR"))
