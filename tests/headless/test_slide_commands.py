import json
import shutil

import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image

from sparsight.io.cells import write_cells
from sparsight.io.models import model_hash, save_model
from sparsight.slides.cells import Cells, Region
from sparsight.slides.phantom import TISSUES, make_tile


@pytest.fixture
def study(tmp_path, monkeypatch, slide_model):
    monkeypatch.chdir(tmp_path)
    save_model("m.sparsight", slide_model)
    for number in range(8):
        rgb, cells = make_tile(TISSUES[number % 2], 500 + number, 256)
        Image.fromarray(rgb).save(f"{number}.png")
        write_cells(f"{number}.geojson", cells)
    return tmp_path


def write_cohort(name, rows, **columns):
    pd.DataFrame({"image": [f"{number}.png" for number in rows], **columns}).to_csv(name, index=False)


def test_from_tiles_to_scores(tmp_path, command):
    command("slide", "phantom", "-o", tmp_path, "--slides", 14)
    command("slide", "train", tmp_path / "cohort.csv", "-o", tmp_path / "m.sparsight")
    command("slide", "classify", tmp_path / "cohort.csv", "--model", tmp_path / "m.sparsight", "-o", tmp_path / "r.csv")
    result = pd.read_csv(tmp_path / "r.csv")
    assert list(result.columns[:4]) == ["image", "label", "p_glandular", "p_solid"]
    assert result.label.tolist() == result.truth.tolist()
    np.testing.assert_allclose(result.p_glandular + result.p_solid, 1, atol=1e-3)
    assert "10 slides: balanced accuracy 1.000" in command(
        "slide", "evaluate", tmp_path / "cohort.csv", tmp_path / "r.csv"
    )
    facts = json.loads(command("info", tmp_path / "tile000.ome.tif", "--json"))
    assert (facts["kind"], facts["width"], facts["height"], facts["mpp"]) == ("slide", 384, 384, 0.5)


def test_detection_says_when_it_estimates_and_its_files_read_back(study, command):
    assert json.loads(command("info", "1.png", "--json"))["mpp"] is None
    assert "no such file" in (
        said := command("slide", "detect", "1.png", "9.png", "-o", "out", "--geojson", fails=True)
    )
    assert "1.png: no pixel size" in said
    counts = [
        json.loads(command("info", name, "--json"))["count"]
        for name in ("out/1_cells.csv", "out/1_cells.geojson", "1.geojson")
    ]
    assert counts[0] == counts[1] == pytest.approx(counts[2], rel=0.1)


def test_a_slide_without_cells_is_not_guessed(study, command, slide_model):
    Image.new("RGB", (256, 256), "white").save("blank.png")
    command("slide", "classify", "blank.png", "0.png", "--mpp", 0.5, "--model", "m.sparsight", "-o", "r.csv")
    blank, tissue = pd.read_csv("r.csv", keep_default_na=False).itertuples()
    assert (blank.label, blank.p_solid, blank.note) == ("", "", "too few cells: 0, where 10 are needed")
    assert (tissue.label, tissue.model) == ("glandular", model_hash(slide_model))


def test_slides_without_a_pixel_size_and_at_another_scale(study, command):
    write_cohort("c.csv", range(6), label=["Glands", "solid ", " glands", "SOLID", "glands", "solid"])
    command("slide", "train", "c.csv", "-o", "new.sparsight")
    for number in (6, 7):
        Image.open(f"{number}.png").resize((1024, 1024), Image.Resampling.BICUBIC).save(f"large{number}.png")
    command(
        "slide", "classify", "6.png", "7.png", "large6.png", "large7.png", "--model", "new.sparsight", "-o", "r.csv"
    )
    result = pd.read_csv("r.csv")
    assert result.label[:2].tolist() == ["glands", "solid"]
    assert result.label[2:].isna().all()
    assert result.note[2:].str.startswith("at another scale").all()
    assumed = float(result.note.str.extract(r"taken as ([\d.]+)")[0][0])
    command(
        "slide", "classify", "large6.png", "large7.png", "--mpp", assumed / 4, "--model", "new.sparsight", "-o", "r.csv"
    )
    assert pd.read_csv("r.csv").label.tolist() == ["glands", "solid"]


def test_supplied_cells_replace_detection_and_are_not_mixed_silently(study, command):
    write_cohort("c.csv", range(6), label=TISSUES * 3, cells=[f"{n}.geojson" for n in range(6)], mpp="0,5")
    command("slide", "train", "c.csv", "-o", "own.sparsight")
    command("slide", "classify", "c.csv", "--model", "own.sparsight", "-o", "r.csv")
    assert pd.read_csv("r.csv").cell_count[0] == len(make_tile(TISSUES[0], 500, 256)[1])
    words = ("slide", "classify", "6.png", "--model", "own.sparsight", "-o", "r.csv")
    assert "learned from supplied ones" in command(*words, fails=True)
    command(*words, "--any-cells")


def test_regions_limit_the_cells(study, command):
    write_cells("left.geojson", Cells(np.zeros((0, 2)), regions=(Region("left", shapely.box(0, 0, 100, 256)),)))
    write_cohort("c.csv", [1], regions="left.geojson", mpp=0.5)
    command("slide", "detect", "c.csv", "-o", "out")
    assert 80 < pd.read_csv("out/1_cells.csv").x.max() <= 100


def test_the_cache_follows_the_content_and_is_safe_to_damage(study, command, monkeypatch):
    monkeypatch.setenv("SPARSIGHT_CACHE", "cache")

    def detected():
        command("slide", "detect", "0.png", "--mpp", 0.5, "-o", "out")
        return (study / "out/0_cells.csv").read_text()

    first = detected()
    (entry,) = study.glob("cache/*")
    assert detected() == first
    entry.write_bytes(b"PK damaged")
    assert detected() == first
    shutil.copy("1.png", "0.png")
    assert detected() != first


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("slide train one.csv -o n.sparsight", "at least two classes"),
        ("slide train one.csv -o n.sparsight --descriptor colour", "descriptor must be one of"),
        ("slide detect 0.png --mpp 350 -o out", "mpp must be from"),
        ("slide classify one.csv --model m.sparsight -o one.csv", "is one of the inputs"),
        ("ct segment 0.png --model m.sparsight -o out", "is a slide model, not a CT model"),
    ],
)
def test_bad_input_is_one_message(study, command, words, message):
    write_cohort("one.csv", range(2), label=["a", " A"])
    assert message in command(*words.split(), fails=True)
