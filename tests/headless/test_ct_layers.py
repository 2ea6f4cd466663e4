import numpy as np
import pytest
from helpers import phantom, write_series
from napari.components import ViewerModel
from npe2 import PluginManifest

from sparsight.ct.volumes import class_volumes
from sparsight.errors import InputError
from sparsight.io.scans import read_labels, read_scan
from sparsight.plugin.ct_layers import scan_of, shown_slice
from sparsight.plugin.ct_results import show_labels
from sparsight.plugin.derived import RESULT
from sparsight.plugin.readers import open_scan
from sparsight.plugin.snapshots import Snapshot

PLUGIN = "napari-sparsight"
HU = np.random.default_rng(0).permutation(np.arange(-270, 270, dtype=np.int16)).reshape(5, 12, 9)


@pytest.fixture
def viewer():
    from npe2 import PluginManager

    PluginManager.instance().discover()
    return ViewerModel()


def test_the_manifest_is_installed():
    assert PluginManifest.from_distribution(PLUGIN).display_name == "Sparsight"


def test_the_sample_opens_named_and_coloured(viewer):
    image, labels = viewer.open_sample(PLUGIN, "infant_ct")
    np.testing.assert_array_equal(image.extent.world, labels.extent.world)
    assert [int(np.argmax(labels.get_color(value)[:3])) for value in (1, 2, 3)] == [1, 0, 2]
    assert class_volumes(Snapshot.of(labels, image).labels()) == pytest.approx(
        class_volumes(phantom(0, 192).labels), rel=1e-4
    )


def test_one_dicom_file_opens_its_series_upright(viewer, tmp_path):
    write_series(tmp_path, HU, [0, 4, 8, 15, 22], tilt=15)
    (image,) = viewer.open(tmp_path / "s1_002.dcm", plugin=PLUGIN)
    np.testing.assert_array_equal(image.data, HU)
    np.testing.assert_array_equal(image.affine.affine_matrix, np.eye(4))
    assert str(image.units[0]) == "millimeter"


def test_labels_from_the_new_labels_button_save_on_their_scans_grid(viewer, tmp_path):
    open_scan(viewer, write_series(tmp_path / "dicom", HU, [0, 4, 8, 15, 22], tilt=15))
    viewer._new_labels()
    painted = viewer.layers[-1]
    painted.data[3, 2:5, 1] = 2
    painted.save(str(tmp_path / "painted.nii.gz"), plugin=PLUGIN)
    saved = read_labels(tmp_path / "painted.nii.gz")
    assert saved.grid.coincides(read_scan(tmp_path / "dicom").grid)
    np.testing.assert_array_equal(saved.values, painted.data)


@pytest.mark.parametrize(
    ("arrange", "placement"),
    [
        (lambda a: a[::-1, :, ::-1], {"scale": (-5, 0.5, -0.5)}),
        (lambda a: a[:, ::-1], {"affine": np.diag([5, -0.5, 0.5, 1])}),
        (lambda a: a.T, {"scale": (0.5, 0.5, 5)}),
        (lambda a: a, {"scale": (5000, 500, 500), "units": ("um",) * 3}),
    ],
)
def test_layers_from_other_readers(viewer, arrange, placement):
    image = viewer.add_image(arrange(HU), rgb=False, **placement)
    scan = scan_of(image)
    np.testing.assert_array_equal(scan.hu, HU)
    assert (scan.grid.mean_gap_mm, *scan.grid.pixel_mm) == pytest.approx((5, 0.5, 0.5))
    result = show_labels(viewer, image, RESULT, (HU > 0).astype(np.uint8), {1: "bright"})
    np.testing.assert_array_equal(result.data, image.data > 0)
    np.testing.assert_allclose(result.extent.world, image.extent.world)
    index = np.argwhere(image.data == HU[3, 4, 5])[0]
    assert shown_slice(image, image.data_to_world(index)) == 3


def test_a_layer_without_a_voxel_size_gives_no_volume(viewer):
    with pytest.raises(InputError, match="plain: has no voxel size"):
        scan_of(viewer.add_image(HU, name="plain"))


def test_painting_outlives_any_number_of_new_results(viewer):
    image = viewer.add_image(HU, scale=(5, 1, 1))
    for value in (1, 3, 2):
        layer = show_labels(viewer, image, RESULT, np.full(HU.shape, value, np.uint8), {1: "a", 2: "b", 3: "c"})
        if value == 1:
            layer.data[0, 0, :2] = 3, 0
    assert layer.data[0, 0, :3].tolist() == [3, 0, 2]
    assert len(viewer.layers) == 2


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("arrange", "scale"), [(lambda a: a, (5, 1, 1)), (lambda a: a.T[::-1], (-1, 1, 5))])
def test_any_mix_of_painting_and_results_keeps_just_the_painting(viewer, seed, arrange, scale):
    rng, image = np.random.default_rng(seed), viewer.add_image(arrange(HU), scale=scale, rgb=False)
    classes, expected, painted = {1: "a", 2: "b"}, np.ones(HU.shape, np.uint8), np.zeros(HU.shape, bool)
    layer, history = show_labels(viewer, image, RESULT, expected.copy(), classes), []
    for _ in range(12):
        stroke = rng.random(HU.shape) < rng.choice([0, 0.005])
        layer.data[arrange(stroke)] = expected[stroke] = 7
        painted |= stroke
        history.append((Snapshot.of(layer, image), expected.copy(), painted.copy()))
        result, z = rng.integers(0, 3, HU.shape, np.uint8), rng.choice([None, *range(5)])
        show_labels(viewer, image, RESULT, result, classes, only_slice=z)
        expected = np.where(
            ~painted & np.array([z in (None, each) for each in range(5)])[:, None, None], result, expected
        )
    for snapshot, values, marks in history:
        np.testing.assert_array_equal(snapshot.labels().values, values)
        np.testing.assert_array_equal(snapshot.painted(), marks)
