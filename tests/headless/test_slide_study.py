"""Chosen cell classes, artefacts, the estimate of accuracy and the export to QuPath."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import ndimage as ndi

from sparsight.errors import InputError
from sparsight.io.cells import write_cells
from sparsight.io.slides import write_slide
from sparsight.slides.artefacts import artefact_map
from sparsight.slides.marks import BLUR, FOLD, PEN
from sparsight.slides.phantom import TISSUES, make_tile
from sparsight.slides.slide import Slide
from sparsight.slides.tissue import Tissue
from sparsight.workflows.slide_assessing import assess
from sparsight.workflows.slide_cases import SlideCase, cell_classes_in, folder_cases
from sparsight.workflows.slide_classifying import Classifying, classify
from sparsight.workflows.slide_training import class_names, cohort_cases, describe_cohort, train


@pytest.fixture(scope="module")
def clean():
    return np.tile(make_tile("solid", 3, 512)[0], (3, 3, 1))


def spoiled(rgb, kind):
    """The slide with an artefact, and where that is."""
    rgb, box = rgb.astype(float), np.s_[320:448, 160:1376] if kind != "blur" else np.s_[320:960, 160:800]
    inks = {"green": (0.3, 0.8, 0.5), "blue": (0.2, 0.45, 0.95), "black": (0.15, 0.18, 0.17)}
    if kind == "fold":
        rgb[box] *= rgb[700:828, 100:1316] / 255
    else:
        rgb[box] = ndi.gaussian_filter(rgb, (4, 4, 0))[box] if kind == "blur" else rgb[box] * inks[kind]
    where = np.zeros(rgb.shape[:2], bool)
    where[box] = True
    return rgb.round().astype(np.uint8), where[16::32, 16::32]


@pytest.mark.parametrize(
    ("kind", "value"), [("green", PEN), ("blue", PEN), ("black", PEN), ("fold", FOLD), ("blur", BLUR)]
)
def test_an_artefact_is_found_where_it_is(clean, kind, value):
    rgb, where = spoiled(clean, kind)
    found = artefact_map(Tissue(Slide.from_array(rgb), 0.5))
    assert np.mean(found[where] == value) > 0.8
    assert not found[~ndi.binary_dilation(where, iterations=4)].any()


@pytest.mark.parametrize("power", [(1, 1, 1), (1.8, 1.8, 1.8), (2.5, 0.7, 0.3)])
def test_a_clean_slide_has_none_however_it_is_stained(clean, power):
    rgb = (255 * (clean / 255) ** power).astype(np.uint8)
    assert not artefact_map(Tissue(Slide.from_array(rgb), 0.5)).any()


def test_cells_under_ink_have_no_say_and_are_counted(clean, slide_model):
    found = classify(slide_model, SlideCase("a", lambda: Slide.from_array(spoiled(clean, "green")[0], 0.5)))
    assert not shapely.intersects_xy(shapely.box(160, 320, 1376, 448), *found.cells.xy.T).any()
    assert found.verdict.label == "solid"
    assert found.note.endswith("cells (pen)")


@pytest.fixture
def exported(tmp_path):
    """Slides with QuPath's detections in another folder."""
    for number in range(6):
        rgb, cells = make_tile(TISSUES[number % 2], 700 + number, 384)
        write_slide(tmp_path / f"s{number}.ome.tif", rgb, 0.5)
        classes = np.resize(["Tumor", "Tumor: Positive", "Stroma"], len(cells))
        write_cells(tmp_path / f"qupath/s{number}.geojson", replace(cells, features=pd.DataFrame({"class": classes})))
    return [replace(case, label=label) for case, label in zip(folder_cases(tmp_path), TISSUES * 3, strict=True)]


def test_only_the_chosen_classes_count_and_go_back_to_qupath_in_place(tmp_path, exported):
    assert sorted(cell_classes_in(exported)) == ["Stroma", "Tumor", "Tumor: Positive"]
    with pytest.raises(InputError, match="'Tumour'"):
        train(exported, settings={"cell_classes": "Stroma, Tumour"})
    model = train(exported, settings={"cell_classes": "tumor"})
    results = Classifying(model, cells_folder=tmp_path / "out").run(exported)
    given, written = (
        json.loads((tmp_path / name).read_text())["features"] for name in ("qupath/s0.geojson", "out/s0_codes.geojson")
    )
    given = [each for each in given if each["properties"]["classification"]["name"] != "Stroma"]
    assert results.cell_count[0] == len(given) == len(written)
    for before, after, code in zip(given, written, classify(model, exported[0]).verdict.codes, strict=True):
        assert shapely.geometry.shape(after["geometry"]).equals_exact(shapely.geometry.shape(before["geometry"]), 0.02)
        assert after["properties"]["classification"] == before["properties"]["classification"]
        assert (after["properties"]["objectType"], after["properties"]["measurements"]["code"]) == ("detection", code)


def test_a_namesake_in_a_later_run_does_not_replace_a_slides_cells(tmp_path, command, exported):
    (tmp_path / "other").mkdir()
    shutil.copy(tmp_path / "s1.ome.tif", tmp_path / "other/s0.ome.tif")
    for _ in range(2):
        command("slide", "detect", tmp_path / "s0.ome.tif", "-o", tmp_path / "out")
    said = command("slide", "detect", tmp_path / "other/s0.ome.tif", "-o", tmp_path / "out", fails=True)
    assert "not this slide's own" in said


def assessed(cases):
    cohort = describe_cohort(cases)
    return assess(cohort, cohort.fit())


def test_the_estimate_finds_a_wrong_label_and_suggests_unlabelled_slides(tiles):
    cases = cohort_cases(tiles)
    right = assessed(cases)
    assert (right.accuracy, right.high, right.groups, right.missed) == (1, 1, 10, ())
    assert 0.6 < right.low < 0.85
    assert len(right.label_next) == 5
    assert {*right.label_next} <= {case.name for case in cases[10:]}
    wrong = assessed([replace(cases[0], label="solid"), *cases[1:]])
    assert cases[0].name in wrong.missed
    assert wrong.low < wrong.accuracy <= (1 + 5 / 6) / 2


def test_the_estimate_leaves_out_whole_patients(tiles):
    def with_patients(count):
        return [replace(case, columns={"patient": str(row % count)}) for row, case in enumerate(cohort_cases(tiles))]

    assert "unknown" in str(assessed(with_patients(2)))
    few = assessed(with_patients(4))
    assert (few.groups, len(few.label_next)) == (4, 4)
    assert few.low < 0.6


def test_a_minus_among_pluses_is_a_class():
    assert list(class_names([SlideCase("a", Slide, label) for label in ("+", "++", "-", "")])) == ["+", "++", "-"]


def test_pale_blue_mucin_is_no_ink(clean):
    rgb = clean.copy()
    rgb[300:600, 300:600] = 187, 215, 250
    assert PEN not in artefact_map(Tissue(Slide.from_array(rgb), 0.5))
