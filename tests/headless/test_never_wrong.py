"""Properties that keep a result from being silently wrong."""

import itertools
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from helpers import case, phantom, write_series

from sparsight.ct.labelling import segment
from sparsight.ct.phantom import make_phantom
from sparsight.ct.region import candidate_region
from sparsight.ct.scan import LabelMap
from sparsight.ct.volumes import class_volumes
from sparsight.errors import InputError
from sparsight.io.scans import read_labels, read_scan, write_labels, write_scan
from sparsight.slides.descriptors import base, descriptor_named
from sparsight.slides.phantom import make_tile
from sparsight.slides.slide import Slide
from sparsight.slides.tissue import Tissue
from sparsight.workflows.ct_segmenting import segment_files, volume_columns
from sparsight.workflows.slide_training import cohort_cases, train

ORIENTATIONS = [
    np.column_stack([axes, flips])
    for axes in itertools.permutations(range(3))
    for flips in itertools.product((1, -1), repeat=3)
]


@pytest.mark.slow
def test_all_48_orientations_of_a_head_give_the_same_labels_volumes_and_sides(tmp_path, ct_model):
    write_scan(tmp_path / "head.nii", make_phantom(0, 0, slices=11, size=96, slice_mm=12).scan)
    head = nib.load(tmp_path / "head.nii")
    for number, orientation in enumerate(ORIENTATIONS):
        nib.save(head.as_reoriented(orientation), tmp_path / f"{number}.nii")
    table = segment_files([tmp_path / f"{number}.nii" for number in range(48)], ct_model, tmp_path / "out").table
    numbers = table.select_dtypes("number")
    np.testing.assert_allclose(numbers, numbers.iloc[[0] * 48], atol=0.02)
    assert abs(table.subdural_left_ml[0] - table.subdural_right_ml[0]) > 10
    results = [nib.load(tmp_path / f"out/{number}_labels.nii.gz") for number in range(48)]
    for number, result in enumerate(results):
        np.testing.assert_allclose(result.affine, nib.load(tmp_path / f"{number}.nii").affine)
        np.testing.assert_array_equal(*(nib.as_closest_canonical(each).dataobj for each in (result, results[0])))


@pytest.mark.parametrize("seed", range(5))
def test_a_ball_has_its_volume_at_any_tilt_and_gaps_and_in_every_format(tmp_path, seed):
    rng = np.random.default_rng(seed)
    tilt, spacing, table_mm = rng.uniform(-25, 25), rng.uniform(0.7, 1, 2), rng.uniform(1, 4, 45).cumsum()
    grid = read_scan(write_series(tmp_path / "ct", np.zeros((45, 100, 100)), table_mm, spacing=spacing, tilt=tilt)).grid
    rows, columns = np.indices((100, 100))[..., None]
    lps = grid.origins[:, None, None] + rows * grid.row_step + columns * grid.column_step
    ball = LabelMap((np.linalg.norm(lps - lps[22, 50, 50], axis=-1) < 25).astype(np.uint8), grid, {1: "ball"})
    assert class_volumes(ball)["ball"] == pytest.approx(4 / 3 * np.pi * 2.5**3, rel=0.01)
    for name in ("a.nii.gz", "a.nrrd", "a.seg.nrrd", "a.dcm"):
        write_labels(tmp_path / name, ball)
        again = read_labels(tmp_path / name)
        np.testing.assert_array_equal(again.values, ball.values)
        assert class_volumes(again) == pytest.approx(class_volumes(ball))


def test_no_ml_without_a_known_spacing(tmp_path):
    image = nib.Nifti1Image(np.ones((4, 5, 6), np.uint8), None)
    image.to_filename(tmp_path / "a.nii")
    with (tmp_path / "a.nii").open("rb+") as file:
        file.seek(88)  # pixdim[3]
        file.write(bytes(4))
    with pytest.raises(InputError, match="voxel size is missing"):
        read_labels(tmp_path / "a.nii")
    nib.Nifti1Image(np.ones((4, 5), np.uint8), np.eye(4)).to_filename(tmp_path / "flat.nii")
    write_labels(tmp_path / "again.nii", read_labels(tmp_path / "flat.nii"))
    assert np.isnan(
        [volume_columns(read_labels(tmp_path / name))["brain_ml"] for name in ("flat.nii", "again.nii")]
    ).all()


def test_no_side_without_a_stated_orientation(tmp_path):
    labels = phantom(0).labels
    image = nib.Nifti1Image(labels.values.T, None)
    image.header.set_zooms((*labels.grid.pixel_mm, 6))
    image.to_filename(tmp_path / "a.nii")
    write_labels(tmp_path / "b.nrrd", read_labels(tmp_path / "a.nii"))
    for name in ("a.nii", "b.nrrd"):
        columns = volume_columns(read_labels(tmp_path / name))
        assert np.isnan(columns["subdural_left_ml"])
        assert columns["subdural_ml"] == pytest.approx(class_volumes(labels)["subdural"], abs=0.01)


@pytest.mark.parametrize("gain", [0.8, 1, 10])
def test_an_mri_is_refused_with_or_without_a_region(ct_model, gain):
    scan, rng = phantom(0).scan, np.random.default_rng(0)
    t1 = np.interp(scan.hu, [-1000, -200, -70, 5, 35, 60, 300], [0, 5, 200, 15, 60, 160, 130])
    mri = replace(scan, hu=np.abs(gain * (t1 + rng.normal(0, 4, t1.shape))).astype(np.int16))
    with pytest.raises(InputError, match="Hounsfield units"):
        candidate_region(mri)
    with pytest.raises(InputError, match="Hounsfield units"):
        segment(ct_model.segmenter, mri, case(0).region)


def test_a_scan_without_a_head_or_with_a_made_up_voxel_size_is_refused(tmp_path):
    scan = phantom(0).scan
    with pytest.raises(InputError, match="no skull"):
        candidate_region(replace(scan, hu=np.where(scan.hu > 100, 40, scan.hu).clip(-1000, 80) - (scan.hu < 999) * 5))
    nib.Nifti1Image(scan.hu.repeat(3, axis=1).repeat(3, axis=2).T, np.eye(4)).to_filename(tmp_path / "a.nii")
    with pytest.raises(InputError, match="check the voxel size"):
        candidate_region(read_scan(tmp_path / "a.nii"))


def test_anonymised_dicom_with_one_uid_or_a_padding_value_of_water_reads_whole(tmp_path):
    hu = np.random.default_rng(0).integers(-3, 4, (4, 8, 8))
    write_series(tmp_path, hu, range(4), SOPInstanceUID="1.2.3.4", PixelPaddingValue=100)
    np.testing.assert_array_equal(read_scan(tmp_path).hu, hu)


@pytest.mark.parametrize("name", ["stain", "hog"])
def test_a_cells_descriptor_does_not_depend_on_the_tile_size_or_the_other_cells(monkeypatch, name):
    rgb, cells = make_tile("glandular", 1, 900)
    tissue, describe = Tissue(Slide.from_array(rgb), 0.5), descriptor_named(name)
    usual = base.stacked(describe(tissue, cells.xy))
    monkeypatch.setattr(base, "TILE", 90)
    np.testing.assert_allclose(base.stacked(describe(tissue, cells.xy[::9])), usual[::9], atol=2e-3)


def test_a_slide_model_does_not_depend_on_the_thread_count_or_the_cache(tmp_path, monkeypatch, tiles, slide_model):
    monkeypatch.setenv("SPARSIGHT_CACHE", str(tmp_path))
    for threads in ("1", "3"):
        monkeypatch.setenv("SPARSIGHT_THREADS", threads)
        np.testing.assert_allclose(
            train(cohort_cases(tiles)).classifier.weights, slide_model.classifier.weights, atol=1e-4
        )
        for entry in list(tmp_path.iterdir())[::2]:
            entry.write_bytes(entry.read_bytes()[:40])
