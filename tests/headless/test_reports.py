import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import phantom, write_series

from sparsight.ct.grid import Grid
from sparsight.ct.scan import Scan
from sparsight.io.models import save_model
from sparsight.io.scans import write_scan
from sparsight.reports.timeline import timeline

MARKUP = "<script>alert(1)</script>"


def assert_self_contained(page):
    assert "<script" not in page
    assert all(address.startswith(("data:", "#")) for address in re.findall(r'(?:src|href)="([^"]*)', page))
    assert "not a medical device" in page


def test_the_ct_report_puts_the_scans_to_check_first_and_names_no_one(tmp_path, monkeypatch, command, ct_model):
    monkeypatch.chdir(tmp_path)
    save_model("m.sparsight", ct_model)
    scan, kept = phantom(1).scan, np.delete(np.arange(22), 11)
    write_series(tmp_path / "fine", scan.hu, 6 * np.arange(22), spacing=scan.grid.pixel_mm)
    write_series(tmp_path / "gap", scan.hu[kept], 6 * kept, spacing=scan.grid.pixel_mm)
    write_scan("cut.nii.gz", Scan(scan.hu[:14], Grid.regular(scan.hu[:14].shape, (6, *scan.grid.pixel_mm))))
    write_scan("bright.nii.gz", replace(scan, hu=scan.hu + np.int16(17)))
    images = ["fine", "gap", "cut.nii.gz", "bright.nii.gz", "lost.nii"]
    cohort = {
        "image": images,
        "Patient": [MARKUP, MARKUP, "$b_{$", "$B_{$", "c"],
        "timepoint": ["after", "before"] * 2 + [""],
    }
    pd.DataFrame(cohort).to_csv("c.csv", index=False)
    command("ct", "segment", "c.csv", "--model", "m.sparsight", "-o", "out", "--report", fails=True)
    checks = pd.read_csv("out/volumes.csv", keep_default_na=False).check
    assert checks[0] == ""
    assert ["missing slices" in checks[1], "cut off" in checks[2], "unlike the training" in checks[3]] == [True] * 3
    page = (tmp_path / "out/report.html").read_text()
    assert_self_contained(page)
    assert re.findall(r"<h3>(.*)</h3>", page)[-1] == "fine"
    assert (page.count("over time"), page.count("Labels on five slices")) == (2, 4)
    assert "lost.nii: there is no such file" in page
    assert not re.search("Secret|20250102|2025-01-02", re.sub(r'"data:[^"]*', "", page))


@pytest.mark.parametrize(
    ("column", "texts", "order"),
    [
        ("date", ["2026-03-01", "2026-01-20", "2026-02-03 00:00:00"], [1, 2, 0]),
        ("date", ["01.03.2026", "20.01.2026", "03.02.2026"], [1, 2, 0]),
        ("date", ["03/01/2026", "01/20/2026", "02/03/2026"], [1, 2, 0]),
        ("date", ["20260301", "20260120", "20260203"], [1, 2, 0]),
        ("timepoint", ["Post-op", "pre-op", "3 months", "2 weeks"], [1, 0, 3, 2]),
        ("timepoint", ["t10", "t2", "t1"], [2, 1, 0]),
        ("timepoint", ["day 3", "day -1", "day 14"], [1, 0, 2]),
    ],
)
def test_scans_are_put_in_order_of_time(column, texts, order):
    times, note = timeline(pd.DataFrame({"patient": "a", column: texts}))
    assert (times.sort_values().index.tolist(), note) == (order, "")


def test_dates_that_can_be_read_two_ways_are_not_guessed():
    times, note = timeline(pd.DataFrame({"patient": "a", "date": ["03/01/2026", "01/04/2026"]}))
    assert times.sort_values().index.tolist() == [0, 1]
    assert "day or the month" in note


def test_the_slide_report_puts_the_doubtful_first_and_calls_each_patient(tmp_path, command, tiles, slide_model):
    save_model(tmp_path / "m.sparsight", slide_model)
    cohort = pd.read_csv(tiles).assign(patient=[MARKUP, "b"] * 10)
    cohort.assign(image=[tiles.parent / name for name in cohort.image]).to_csv(tmp_path / "c.csv", index=False)
    command(
        "slide",
        "classify",
        tmp_path / "c.csv",
        "--model",
        tmp_path / "m.sparsight",
        "-o",
        tmp_path / "r.csv",
        "--report",
    )
    result, page = pd.read_csv(tmp_path / "r.csv"), (tmp_path / "r.html").read_text()
    assert_self_contained(page)
    sureness = result.set_index("image")[["p_glandular", "p_solid"]].max(axis=1)
    assert sureness[re.findall(r"<h3>(.*): ", page)].tolist() == sorted(sureness)
    assert (page.count("Map of the evidence"), page.count("<svg")) == (20, 20)
    assert result.patient_label.tolist() == result.truth.tolist()
    assert result.patient_p[1] == pytest.approx(result.p_solid[1::2].mean(), abs=1e-4)
