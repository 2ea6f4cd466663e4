import numpy as np
import pytest
from helpers import case, dice, phantom
from scipy import ndimage as ndi

from sparsight.ct.distance import distance_transform
from sparsight.ct.draft import draft_labels
from sparsight.ct.grid import Grid
from sparsight.ct.phantom import make_phantom
from sparsight.ct.region import candidate_region
from sparsight.ct.scan import Scan
from sparsight.errors import InputError

ROWS, COLUMNS = np.mgrid[-100:100, -100:100]
RADIUS = np.hypot(ROWS, COLUMNS)


def hard_head():
    """A skull with a wide gap under a swollen scalp, fresh blood, air, a shunt and a head-rest."""
    hu = np.select([RADIUS < 60, RADIUS < 64, RADIUS < 78], [30, 900, 50], -1000).astype(np.int16)
    hu[(RADIUS >= 60) & (RADIUS < 64) & (np.abs(ROWS) < 8) & (COLUMNS > 0)] = 40
    hu[(RADIUS < 60) & (COLUMNS < -48)] = 88
    hu[(RADIUS < 60) & (ROWS < -50)] = -1000
    hu[np.hypot(ROWS - 10, COLUMNS) < 2.5] = 1500
    hu[(RADIUS >= 78) & (RADIUS < 82) & (ROWS > 30)] = 300
    return np.repeat(hu[None], 3, axis=0)


@pytest.mark.parametrize("window", [(-1024, 3000), (-20, 100), (0, 95)])
def test_the_region_is_the_inside_of_a_hard_skull(window):
    hu = hard_head().clip(*window)
    region = candidate_region(Scan(hu, Grid.regular(hu.shape, (5, 1, 1))))
    assert region[:, RADIUS < 58].all()
    assert not region[:, RADIUS > 65].any()


@pytest.mark.parametrize("patient", range(5))
def test_the_region_matches_phantoms(patient):
    assert dice(case(patient).region, phantom(patient).intracranial) > 0.97


@pytest.mark.parametrize(
    ("change", "spacing", "cause"),
    [
        (lambda hu: np.full_like(hu, -1000), 1, "no skull"),
        (lambda hu: hu + 1024, 1, "Hounsfield"),
        (lambda hu: (hu.clip(0, 80) * 255 / 80).round(), 1, "Hounsfield"),
        (lambda hu: hu, 0.001, "voxel size"),
    ],
)
def test_what_is_no_head_ct_is_refused(change, spacing, cause):
    hu = change(hard_head())
    with pytest.raises(InputError, match=cause):
        candidate_region(Scan(hu, Grid.regular(hu.shape, (5, spacing, spacing))))


def test_distance_is_in_mm_within_each_slice():
    region = case(0).region
    expected = [ndi.distance_transform_edt(plane, sampling=(0.5, 2)) for plane in region]
    np.testing.assert_allclose(distance_transform(region, (0.5, 2)), expected, atol=1e-4)


def test_a_draft_is_a_useful_start():
    draft = draft_labels(case(0).scan, case(0).region)
    assert dice(draft.values == 2, case(0).labels.values == 2) > 0.75
    blood = hard_head() == 88
    scan = Scan(hard_head(), Grid.regular(blood.shape, (5, 1, 1)))
    assert dice(draft_labels(scan, candidate_region(scan)).values == 3, blood) > 0.85


def test_phantoms_repeat_with_their_seed_and_vary_as_patients_do():
    first, again, other = (make_phantom(seed, 2, size=64) for seed in (3, 3, 4))
    np.testing.assert_array_equal(first.scan.hu, again.scan.hu)
    assert not np.array_equal(first.scan.hu, other.scan.hu)
    cohort = [make_phantom(0, patient, size=64) for patient in range(14)]
    densities = [np.median(each.scan.hu[each.labels.values == 3]) for each in cohort if (each.labels.values == 3).any()]
    assert len(densities) < len(cohort)
    assert min(densities) < 28 < 55 < max(densities)
    assert len({each.scan.grid.mean_gap_mm for each in cohort}) > 3
