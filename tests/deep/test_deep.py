"""These need the ``deep`` extra, and DINOv2's weights from the hub or from ``SPARSIGHT_DINOV2``."""

import numpy as np
import pytest
import torch
from helpers import case, cases, dice

from sparsight.ct.labelling import segment
from sparsight.ct.model import CtModel
from sparsight.ct.segmenters.dnis_network import ThreeBranches
from sparsight.errors import InputError
from sparsight.io.models import load_model, save_model
from sparsight.workflows import slide_training
from sparsight.workflows.ct_training import train
from sparsight.workflows.slide_classifying import classify


def test_dnis_has_the_layers_of_table_v():
    shapes = [[tuple(layer.weight.shape) for layer in branch.convolutions] for branch in ThreeBranches(3).branches]
    assert shapes == [
        [(24, 1, 5, 5), (32, 24, 3, 3), (48, 32, 3, 3)],
        [(24, 1, 7, 7), (32, 24, 5, 5), (48, 32, 3, 3)],
        [(24, 1, 9, 9), (32, 24, 7, 7), (48, 32, 5, 5)],
    ]


def test_a_whole_image_is_classified_as_its_patches_are():
    torch.manual_seed(0)
    network, hu = ThreeBranches(3).eval(), np.random.default_rng(0).normal(30, 200, (20, 31)).astype(np.float32)
    whole, padded = network.classify_image(hu), np.pad(hu, 37)
    for row, column in ((0, 0), (7, 12), (19, 30)):
        single = network(torch.tensor(padded[None, row : row + 75, column : column + 75])).softmax(dim=1)
        np.testing.assert_allclose(whole[:, row, column], single[0].detach(), atol=1e-4)


def test_dnis_learns_and_survives_its_model_file(tmp_path):
    save_model(
        tmp_path / "m", train(cases(0, 4), method="dnis", settings={"samples": 4000, "epochs": 1, "pixel_mm": 2})
    )
    found = segment(load_model(tmp_path / "m", CtModel).segmenter, case(0).scan, case(0).region, only_slice=12)
    assert dice(found.values[12] == 2, case(0).labels.values[12] == 2) > 0.75


def test_dinov2_classifies_unseen_tiles(tiles):
    slides = slide_training.cohort_cases(tiles)
    model = slide_training.train(slides[:14], settings={"descriptor": "dinov2"})
    assert [classify(model, slide).verdict.label for slide in slides[14:]] == ["glandular", "solid"] * 3


def test_a_folder_without_weights_is_named(tiles, tmp_path, monkeypatch):
    monkeypatch.setenv("SPARSIGHT_DINOV2", str(tmp_path))
    with pytest.raises(InputError, match=f"{tmp_path.name} cannot be loaded"):
        slide_training.train(slide_training.cohort_cases(tiles), settings={"descriptor": "dinov2"})
