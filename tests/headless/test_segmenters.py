import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from helpers import QUICK, case, cases, dice

from sparsight.ct.grid import Grid
from sparsight.ct.head import Head
from sparsight.ct.labelling import segment
from sparsight.ct.model import CtModel
from sparsight.ct.region import candidate_region
from sparsight.ct.scan import LabelMap, Scan, slice_areas
from sparsight.ct.segmenters import SEGMENTERS
from sparsight.ct.segmenters.partitions import RHO_CANDIDATES
from sparsight.ct.volumes import class_volumes, is_partial
from sparsight.errors import InputError
from sparsight.io.models import load_model, model_hash, save_model
from sparsight.workflows.ct_training import settings_for, train


def labels_by(model, unseen, **options):
    return segment(model.segmenter, unseen.scan, unseen.region, **options).values


def dice_by_class(model, unseen):
    found = labels_by(model, unseen)
    return [dice(found == value, unseen.labels.values == value) for value in model.classes]


def quick(method, **changes):
    known = settings_for(method).declarations()
    return {name: value for name, value in (QUICK | changes).items() if name in known}


def strokes(whole, z, keep=(1, 2, 3)):
    values = np.zeros_like(whole.labels.values)
    values[z, ::12] = whole.labels.values[z, ::12] * np.isin(whole.labels.values[z, ::12], keep)
    return lambda: replace(whole, labels=LabelMap(values, whole.scan.grid))


def test_the_default_segments_an_unseen_patient(ct_model):
    assert np.greater(dice_by_class(ct_model, case(0)), [0.87, 0.85, 0.7]).all()


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("method", sorted(SEGMENTERS.keys() - {"dnis"}))
def test_every_method_learns_and_survives_its_model_file(tmp_path, method, preset):
    changes = quick(method, partitions=3, step_mm=50, rounds=3, atoms=12, patches=400)
    model = train(cases(0, 4, 6), method=method, preset=preset, settings=changes)
    brain, csf, _ = dice_by_class(model, case(7))
    assert min(brain, csf) > 0.5
    save_model(tmp_path / "m.sparsight", model)
    loaded = load_model(tmp_path / "m.sparsight", CtModel)
    assert model_hash(loaded) == model_hash(model)
    np.testing.assert_array_equal(labels_by(loaded, case(7), only_slice=12), labels_by(model, case(7), only_slice=12))


def test_the_paper_preset_is_the_papers_method():
    settings = settings_for("flis", "paper")
    assert (settings.patch_mm / settings.pixel_mm, settings.atoms, settings.partitions, settings.beta) == (
        11,
        80,
        12,
        2,
    )
    flis = train(cases(0, 4), preset="paper", settings={"samples": 6000, "atoms": 8, "rounds": 2}).segmenter
    assert flis.second is None
    assert flis.settings.rho in RHO_CANDIDATES
    assert len(flis.first.coders) == 1 + 12
    for coder in flis.first.coders:
        assert coder.dictionary.shape == (3 * 8, 2 * 11 * 11)
        own = np.eye(3, dtype=bool)[coder.atom_classes]
        assert np.abs(coder.classifier[~own]).max() < 1e-6 < np.abs(coder.classifier[own]).max()


def test_a_model_carries_over_to_another_pixel_size(ct_model):
    small, large = (class_volumes(segment(ct_model.segmenter, c.scan, c.region)) for c in (case(0), case(0, 320)))
    assert large == pytest.approx(small, rel=0.12)


@pytest.mark.parametrize("changes", [{}, {"partitions": 6}])
def test_strokes_on_one_slice_give_a_model_for_the_stack(changes):
    model = train([strokes(case(0), 13)], settings=QUICK | changes)
    assert np.greater(dice_by_class(model, case(0)), [0.75, 0.75, 0.55]).all()


def test_any_named_classes():
    model = train([strokes(case(0), 13, keep=(1, 2))], settings=QUICK, classes={1: "tissue", 2: "fluid"})
    assert model.classes == {1: "tissue", 2: "fluid"}
    assert dice_by_class(model, case(2))[0] > 0.85


def test_a_single_slice_is_segmented_and_partial(ct_model):
    hu, truth = case(0).scan.hu[13:14], case(0).labels.values[13:14]
    scan = Scan(hu, Grid.regular(hu.shape, (6, *case(0).scan.grid.pixel_mm)))
    labels = segment(ct_model.segmenter, scan, candidate_region(scan))
    assert dice(labels.values == 2, truth == 2) > 0.85
    assert is_partial(slice_areas(labels.values), scan.grid)
    assert not is_partial(slice_areas(case(0).region), case(0).scan.grid)


def test_thin_slices_are_all_labelled_from_a_few_levels(ct_model):
    hu, truth = (np.repeat(stack[8:16], 8, axis=0) for stack in (case(0).scan.hu, case(0).labels.values))
    scan = Scan(hu, Grid.regular(hu.shape, (0.75, *case(0).scan.grid.pixel_mm)))
    region = candidate_region(scan)
    assert len(Head(scan, region, 1).levels) < len(hu) / 2
    found = segment(ct_model.segmenter, scan, region).values
    assert min(dice(f == 2, t == 2) for f, t in zip(found, truth, strict=True)) > 0.6


def test_nothing_is_labelled_outside_the_region(ct_model):
    region = case(0).region.copy()
    region[:, :, :70] = False
    found = labels_by(ct_model, replace(case(0), region=region))
    assert not found[~region].any()
    assert found[region].all()


@pytest.mark.slow
def test_the_order_of_the_scans_and_the_thread_count_change_nothing(monkeypatch):
    forwards = train(cases(0, 4), settings=QUICK)
    monkeypatch.setenv("SPARSIGHT_THREADS", "1")
    assert model_hash(train(cases(4, 0), settings=QUICK)) == model_hash(forwards)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "forest"}, "no method 'forest'"),
        ({"preset": "best"}, "no preset 'best'"),
        ({"settings": {"atom": 3}}, "no setting 'atom'"),
        ({"settings": {"atoms": "many"}}, "whole number"),
        ({"settings": {"atoms": 0}}, "from 2 to 1000"),
        ({"settings": QUICK}, "only brain is labelled"),
    ],
)
def test_bad_requests_name_their_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        train([strokes(case(0), 13, keep=(1,))], **options)


@pytest.mark.parametrize(
    ("tamper", "cause"),
    [
        (lambda index: index | {"format": 99}, "newer Sparsight"),
        (lambda index: index | {"model": {"part": "Popen", "args": "true"}}, "cannot be read"),
    ],
)
def test_a_model_file_is_json_and_arrays_and_builds_nothing_else(tmp_path, ct_model, tamper, cause):
    save_model(tmp_path / "m.sparsight", ct_model)
    with zipfile.ZipFile(tmp_path / "m.sparsight") as archive, zipfile.ZipFile(tmp_path / "bad.sparsight", "w") as bad:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "npy"}
        bad.writestr("model.json", json.dumps(tamper(json.loads(archive.read("model.json")))))
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path / "bad.sparsight", CtModel)
