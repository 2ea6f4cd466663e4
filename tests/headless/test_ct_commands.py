import json
import shutil
import subprocess
import sys
from dataclasses import replace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from helpers import QUICK, dice, phantom, write_series

from sparsight.ct.scan import LabelMap
from sparsight.io.models import model_hash, save_model
from sparsight.io.scans import read_labels, write_labels, write_scan

SET_QUICK = [word for name, value in QUICK.items() for word in ("--set", f"{name}={value}")]


@pytest.fixture
def study(tmp_path, monkeypatch, ct_model):
    monkeypatch.chdir(tmp_path)
    save_model("m.sparsight", ct_model)
    write_scan("a.nii.gz", phantom(0).scan)
    return tmp_path


def test_from_phantoms_to_volumes(tmp_path, command):
    command("ct", "phantom", "-o", tmp_path, "--patients", 2, "--size", 128)
    command("ct", "train", tmp_path / "cohort.csv", "-o", tmp_path / "m.sparsight", *SET_QUICK)
    command("ct", "segment", tmp_path / "cohort.csv", "--model", tmp_path / "m.sparsight", "-o", tmp_path / "out")
    command("ct", "volumes", tmp_path / "cohort.csv", "-o", tmp_path / "true.csv")
    found, truth = pd.read_csv(tmp_path / "out/volumes.csv"), pd.read_csv(tmp_path / "true.csv")
    assert list(found.columns[:4]) == ["image", "brain_ml", "csf_ml", "subdural_ml"]
    assert list(found.patient) == ["phantom000", "phantom001"]
    np.testing.assert_allclose(found.brain_ml, truth.brain_ml, rtol=0.15)
    written = nib.load(tmp_path / "out/phantom000_labels.nii.gz")
    voxel_ml = abs(np.linalg.det(written.affine)) / 1000
    assert found.csf_ml[0] == pytest.approx((np.asarray(written.dataobj) == 2).sum() * voxel_ml, abs=0.01)
    about = json.loads(command("info", tmp_path / "m.sparsight", "--json"))
    assert about["hash"] == found.model[0]
    assert tmp_path.name not in json.dumps(about)


def test_a_tilted_dicom_folder(study, command):
    scan = phantom(0).scan
    write_series(study / "p.1", scan.hu, 6 * np.arange(22), spacing=scan.grid.pixel_mm, tilt=15)
    facts = json.loads(command("info", "p.1", "--json"))
    assert (facts["kind"], facts["slices"], facts["tilt_degrees"]) == ("scan", 22, 15)
    command("ct", "segment", "p.1", "a.nii.gz", "--model", "m.sparsight", "-o", "out")
    command("ct", "volumes", "out/p.1_labels.nii.gz", "-o", "again.csv")
    tilted, upright = pd.read_csv("out/volumes.csv").csf_ml
    assert tilted == pytest.approx(upright * np.cos(np.radians(15)), rel=0.01)
    assert pd.read_csv("again.csv").csf_ml[0] == tilted


def test_a_corrected_mask_is_respected(study, command):
    command("ct", "mask", "a.nii.gz", "-o", "mask.nii.gz")
    mask = read_labels("mask.nii.gz")
    assert dice(mask.values > 0, phantom(0).intracranial) > 0.97
    mask.values[12:] = 0
    write_labels("mask.nii.gz", mask)
    (study / "cohort.csv").write_text("image,mask\na.nii.gz,mask.nii.gz\n")
    command("ct", "segment", "cohort.csv", "--model", "m.sparsight", "-o", "out")
    np.testing.assert_array_equal(read_labels("out/a_labels.nii.gz").values > 0, mask.values > 0)


def test_one_bad_scan_does_not_stop_the_others(study, command, ct_model):
    (study / "bad.nii.gz").write_text("not a scan")
    shutil.copy("a.nii.gz", "=b.nii.gz")
    said = command("ct", "segment", "bad.nii.gz", "=b.nii.gz", "--model", "m.sparsight", "-o", "out", fails=True)
    assert said.startswith("error: bad.nii.gz: cannot be read as NIfTI")
    table = pd.read_csv("out/volumes.csv")
    assert (list(table.image), list(table.model)) == (["./=b.nii.gz"], [model_hash(ct_model)])


def test_equal_names_keep_their_own_results(study, command):
    for folder, patient in (("before", 0), ("after", 1)):
        write_scan(f"{folder}/ct.nii.gz", phantom(patient).scan)
    command("ct", "segment", "before/ct.nii.gz", "after/ct.nii.gz", "--model", "m.sparsight", "-o", "out")
    command("ct", "segment", "before/ct.nii.gz", "--model", "m.sparsight", "-o", "out")
    assert {file.name for file in study.glob("out/*.gz")} == {f"{n}ct_labels.nii.gz" for n in ("before_", "after_", "")}
    assert len(pd.read_csv("out/volumes.csv")) == 3
    said = command("ct", "segment", "after/ct.nii.gz", "--model", "m.sparsight", "-o", "out", fails=True)
    assert "another scan" in said


def test_a_rerun_replaces_its_own_labels_but_not_corrected_ones(study, command):
    words = ("ct", "segment", "a.nii.gz", "--model", "m.sparsight", "-o", "out")
    command(*words)
    command(*words)
    corrected = read_labels("out/a_labels.nii.gz")
    corrected.values[0, 0, 0] = 3
    write_labels("out/a_labels.nii.gz", corrected)
    command(*words)
    assert pd.read_csv("out/volumes.csv").corrected[0]
    assert read_labels("out/a_labels.nii.gz").values[0, 0, 0] == 3
    write_labels("out/a_labels.nii.gz", replace(corrected, provenance={}))  # as another program saves them
    assert "was edited" in command(*words, fails=True)
    command(*words, "--overwrite")
    assert read_labels("out/a_labels.nii.gz").values[0, 0, 0] == 0
    assert len(pd.read_csv("out/volumes.csv")) == 1


def test_label_files_are_matched_by_class_name(study, command):
    truth = phantom(0).labels
    swapped = LabelMap(
        np.array([0, 3, 1, 2], np.uint8)[truth.values], truth.grid, {3: "Brain", 1: "CSF", 2: "subdural"}
    )
    write_labels("swapped.nii.gz", swapped)
    write_labels("unnamed.nii.gz", replace(truth, classes={}))
    (study / "cohort.csv").write_text("image,labels\na.nii.gz,swapped.nii.gz\na.nii.gz,unnamed.nii.gz\nb.nii.gz,\n")
    command("ct", "train", "cohort.csv", "-o", "new.sparsight", *SET_QUICK)
    command("ct", "segment", "a.nii.gz", "--model", "new.sparsight", "-o", "out")
    assert dice(read_labels("out/a_labels.nii.gz").values == 2, truth.values == 2) > 0.85


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("info missing.nii", "missing.nii: there is no such file"),
        ("ct segment a.nii.gz --model a.nii.gz -o out", "a.nii.gz: cannot be read as a Sparsight model"),
        ("ct volumes a.nii.gz -o v.csv", "a.nii.gz: labels must be whole numbers"),
        ("ct mask a.nii.gz -o mask.png", "mask.png: the name must end in"),
        ("ct mask a.nii.gz -o a.nii.gz", "is one of the inputs"),
        ("ct mask a.nii.gz -o m.sparsight/mask.nii", "cannot be written"),
    ],
)
def test_bad_input_is_one_message(study, command, words, message):
    assert message in command(*words.split(), fails=True)


def test_settings_are_listed_with_units(command):
    assert "patch_mm = 5.5 mm" in command("ct", "settings", "--preset", "paper")


@pytest.mark.slow
def test_the_headless_demo_runs_without_napari_qt_or_a_network(tmp_path):
    code = """
import os, sys
sys.modules.update(napari=None, qtpy=None)
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo", "socket.sendto") and os._exit(9))
from sparsight.cli import main
main()
"""
    subprocess.run([sys.executable, "-c", code, "demo", "--headless", "-o", tmp_path], check=True)
    found = read_labels(tmp_path / "infant_ct_labels.nii.gz").values
    assert dice(found == 3, phantom(0, 192).labels.values == 3) > 0.7
