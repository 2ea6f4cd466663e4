"""Models that were saved by a release must give their results in every later one."""

import json
from pathlib import Path

import pytest
from stored.make import output

from sparsight.ct.segmenters import SEGMENTERS
from sparsight.io.models import FORMAT_VERSION
from sparsight.slides.classifiers import CLASSIFIERS

STORED = sorted((Path(__file__).parents[1] / "stored").glob("*.sparsight"))
TOLERANCES = {"volumes_ml": {"rel": 0.01, "abs": 0.5}, "histogram": {"abs": 4}, "scores": {"rel": 0.05, "abs": 0.05}}
"""Processors and libraries round differently."""


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_stored_model_gives_its_stored_output(path):
    found = output(path)
    for name, expected in json.loads(path.with_suffix(".json").read_text()).items():
        assert found[name] == pytest.approx(expected, **TOLERANCES[name])


def test_every_method_has_one():
    methods = {*SEGMENTERS, *CLASSIFIERS} - {"dnis"}  # its smallest model is 1.7 MB, and needs torch
    assert {f"v{FORMAT_VERSION}-{method}" for method in methods} <= {path.stem for path in STORED}
