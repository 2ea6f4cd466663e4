import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage as ndi

from sparsight.ct.labelling import segment
from sparsight.ct.region import candidate_region
from sparsight.ct.volumes import class_volumes
from sparsight.errors import InputError
from sparsight.io.scans import read_labels, read_scan, write_labels


@pytest.mark.parametrize(
    ("name", "slices", "tilt", "gaps"),
    [
        ("tilt-uneven", 28, 18.5, [1.08, 4, 7]),
        ("jpeg-lossless-tilt", 30, 9, [5]),
        ("hydrocephalus/CT", 4, 0, [0.7]),
        ("three-class-slice", 1, 0, []),
        ("formats/eCT_Supplemental.dcm", 2, 0, [10]),
        ("formats/CTChest4.nrrd", 34, 0, [10]),
    ],
)
def test_geometry(data, name, slices, tilt, gaps):
    grid = read_scan(data / "ct" / name).grid
    assert (grid.shape[0], round(grid.tilt_degrees, 1)) == (slices, tilt)
    assert np.unique(np.diff(grid.heights_mm).round(2)).tolist() == gaps


@pytest.mark.parametrize("name", ["jpeg-lossless-tilt/CT Plain/CT000007.dcm", "three-class-slice/693_J2KR.dcm"])
def test_compressed_pixels_agree_with_itk(data, name):
    peer = sitk.GetArrayFromImage(sitk.ReadImage(str(data / "ct" / name)))
    np.testing.assert_array_equal(read_scan(data / "ct" / name).hu, peer.clip(-1024))


def test_slicer_segments_keep_their_names_and_overlaps_are_refused(data):
    assert read_labels(data / "ct/formats/Segmentation.seg.nrrd").classes[1] == "ribs"
    with pytest.raises(InputError, match="overlap"):
        read_labels(data / "ct/formats/SegmentationOverlapping.seg.nrrd")


def test_the_region_holds_the_collections(data):
    held = []
    for path in sorted(data.glob("ct/ct-ich/*_ct.nii.gz")):
        collection = read_labels(str(path).replace("_ct.", "_truth.")).values == 3
        if collection.any():
            held.append(candidate_region(read_scan(path))[collection].mean())
    assert len(held) == 14
    assert np.mean(held) > 0.95


def test_the_region_leaves_out_a_swollen_scalp(data):
    scan = read_scan(data / "ct/ct-ich/p078_ct.nii.gz")
    for hu, region in zip(scan.hu[12:], candidate_region(scan)[12:], strict=True):
        # The swelling is on the image's left, where bone must come first along every row.
        behind_bone = ndi.binary_dilation(hu > 99.5, iterations=10).cumsum(axis=1) > 0
        # A few rows pass through a fracture. The swelling itself is a tenth of the region.
        assert (region & ~behind_bone).sum() < 0.01 * region.sum()


@pytest.mark.parametrize("name", ["tilt-uneven", "jpeg-lossless-tilt"])
def test_an_adult_head_has_an_adult_volume_and_its_labels_come_back(data, tmp_path, ct_model, name):
    scan = read_scan(data / "ct" / name)
    labels = segment(ct_model.segmenter, scan, candidate_region(scan))
    assert 1100 < sum(class_volumes(labels).values()) < 1750
    write_labels(tmp_path / "labels.nii.gz", labels)
    np.testing.assert_array_equal(read_labels(tmp_path / "labels.nii.gz").values, labels.values)
