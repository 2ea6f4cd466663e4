"""Kills, full disks, and damaged or hostile files."""

import gzip
import json
import os
import resource
import shutil
import signal
import struct
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager

import nibabel as nib
import numpy as np
import pandas as pd
import pydicom
import pytest
import shapely
import tifffile
from helpers import phantom, write_series
from PIL import Image

from sparsight.ct.scan import LabelMap
from sparsight.errors import InputError
from sparsight.io.cells import write_cells
from sparsight.io.models import save_model
from sparsight.io.scans import read_labels, read_scan, write_labels, write_scan
from sparsight.io.slides import read_slide, write_slide
from sparsight.io.tables import write_table
from sparsight.slides.cells import Cells, Region
from sparsight.slides.phantom import make_tile
from sparsight.workflows.ct_segmenting import segment_files
from sparsight.workflows.info import describe

FILES = [
    *("scan.nii", "scan.nii.gz", "scan.nrrd", "labels.seg.nrrd", "labels.dcm", "scan.dcm"),
    *(
        "slide.ome.tif",
        "slide.png",
        "slide.jpg",
        "cells.geojson",
        "cells.json.gz",
        "cells.csv",
        "cells.xml",
        "cells.tif",
    ),
    *("nuclei.json", "cohort.xlsx", "model.sparsight"),
]


@pytest.fixture(scope="module")
def samples(tmp_path_factory, slide_model):
    """A small, whole file of every format that we read."""
    folder, rng = tmp_path_factory.mktemp("samples"), np.random.default_rng(0)
    scan = read_scan(write_series(folder / "ct", rng.integers(-900, 900, (3, 16, 16)), range(3)))
    shutil.copy(folder / "ct/s1_000.dcm", folder / "scan.dcm")
    for name in FILES[:3]:
        write_scan(folder / name, scan)
    for name in FILES[3:5]:
        write_labels(folder / name, LabelMap((scan.hu % 3).astype(np.uint8), scan.grid))
    rgb, cells = make_tile("solid", size=96)
    write_slide(folder / "slide.ome.tif", rgb, 0.5)
    for name in ("slide.png", "slide.jpg"):
        Image.fromarray(rgb).save(folder / name)
    write_cells(folder / "cells.csv", cells)
    write_cells(
        folder / "cells.geojson",
        Cells(cells.xy, cells.features, cells.outlines, (Region("a", shapely.box(0, 0, 9, 9)),)),
    )
    (folder / "cells.json.gz").write_bytes(gzip.compress((folder / "cells.geojson").read_bytes()))
    (folder / "nuclei.json").write_text(
        json.dumps({"nuc": {"1": {"centroid": [3, 4], "contour": [[1, 2], [5, 2], [3, 7]], "type": 1}}})
    )
    vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in cells.outlines[0])
    (folder / "cells.xml").write_text(
        f"<Annotations><Annotation><Region>{vertices}</Region></Annotation></Annotations>"
    )
    tifffile.imwrite(
        folder / "cells.tif", np.kron(np.arange(9, dtype=np.uint16).reshape(3, 3), np.ones((9, 9), np.uint16))
    )
    pd.DataFrame({"image": ["a.png"], "label": ["b"]}).to_excel(folder / "cohort.xlsx", index=False)
    save_model(folder / "model.sparsight", slide_model)
    return folder


def read_whole(path):
    facts = describe(path)
    if facts["kind"] == "slide":
        read_slide(path).region(0, 0, min(facts["height"], 96), min(facts["width"], 96), 1)
    return facts


@pytest.mark.parametrize("name", FILES)
def test_an_empty_truncated_or_mislabelled_file_is_refused_by_name(tmp_path, samples, name):
    whole, path = (samples / name).read_bytes(), tmp_path / name
    assert read_whole(samples / name)
    stranger = (samples / ("slide.png" if name == "model.sparsight" else "model.sparsight")).read_bytes()
    # Half of a text table is a shorter table, which no reader can tell.
    for content in (b"", stranger, *([] if name == "cells.csv" else [whole[:20], whole[: len(whole) * 2 // 3]])):
        path.write_bytes(content)
        with pytest.raises(InputError, match=rf"{name}: \w+"):
            read_whole(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", FILES)
def test_fuzzed_files_are_read_or_refused_by_name(tmp_path, samples, name):
    rng, path, messages = np.random.default_rng(FILES.index(name)), tmp_path / name, []
    for _ in range(40):
        content = bytearray((samples / name).read_bytes())
        for place in rng.integers(min(len(content), rng.choice([400, 4000])), size=rng.integers(1, 5)):
            content[place : place + rng.integers(1, 3)] = [b"\xff", b"\0", b"-", b"9", b"e99", b",", b'"', b"[", b"\n"][
                rng.integers(9)
            ]
        path.write_bytes(content)
        try:
            read_whole(path)
        except InputError as error:
            messages.append(str(error))
    assert messages
    assert all(name in message for message in messages)


def test_files_that_claim_too_much_are_refused_under_a_memory_cap(tmp_path, samples):
    header = nib.Nifti1Header()
    header.set_data_shape((1000, 1000, 1000))
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(400)))
    (tmp_path / "b.nrrd").write_bytes(
        (samples / "scan.nrrd").read_bytes().replace(b"sizes: 16 16", b"sizes: 99999 99999")
    )
    dataset = pydicom.dcmread(samples / "scan.dcm")
    dataset.NumberOfFrames = 2**30
    dataset.save_as(tmp_path / "c.dcm")
    tifffile.imwrite(tmp_path / "d.tif", np.zeros((8, 8, 3), np.uint8))
    with tifffile.TiffFile(tmp_path / "d.tif", mode="r+b") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages[0].tags[tag].overwrite(200_000)
    jpeg = (samples / "slide.jpg").read_bytes()
    (tmp_path / "e.jpg").write_bytes(jpeg.replace(struct.pack(">BHH", 8, 96, 96), struct.pack(">BHH", 8, 65000, 65000)))
    (tmp_path / "f.json").write_text("[" * 10**6)
    (tmp_path / "g.json.gz").write_bytes(gzip.compress(b" " * 10**7) * 300)
    (tmp_path / "h.xml").write_text("<Annotations>" + "<Annotation>" * 10**5)
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    (tmp_path / "i.xml").write_text(f'<!DOCTYPE a [<!ENTITY e0 "a">{entities}]><Annotations>&e12;</Annotations>')
    for name in ("j.sparsight", "k.xlsx"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("model.json", "{}")
            archive.filelist[0].file_size = 2**31 - 9
    code = """
import resource, sys
from sparsight.errors import InputError
from sparsight.workflows.info import describe
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
for path in sys.argv[1:]:
    try:
        describe(path)
    except InputError as error:
        print(error)
"""
    files, few_threads = sorted(tmp_path.iterdir()), {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    said = subprocess.run(
        [sys.executable, "-c", code, *files], capture_output=True, text=True, check=True, env=few_threads
    ).stdout
    causes = [
        "cut short",
        "claims",
        "claims",
        "claims",
        "exceeds",
        "recursion",
        "MB",
        "nested",
        "Entities",
        "unpacks",
        "MB",
    ]
    for path, line, cause in zip(files, said.splitlines(), causes, strict=True):
        assert line.startswith(str(path))
        assert cause in line


@contextmanager
def full_disk():
    """No file can grow beyond a few bytes."""
    before, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (64, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.seg.nrrd", "a.dcm", "a.geojson", "a.csv", "a.sparsight"])
def test_a_full_disk_leaves_the_earlier_file_whole(tmp_path, samples, slide_model, name):
    path, labels = tmp_path / name, read_labels(samples / "labels.dcm", on=read_scan(samples / "ct").grid)
    writers = {
        "a.geojson": lambda: write_cells(path, Cells(np.ones((50, 2)))),
        "a.csv": lambda: write_table(path, pd.DataFrame({"a": range(99)})),
        "a.sparsight": lambda: save_model(path, slide_model),
    }
    write = writers.get(name, lambda: write_labels(path, labels))
    write()
    earlier = path.read_bytes()
    with pytest.raises(InputError, match=f"{name}: cannot be written"), full_disk():
        write()
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [earlier]


@pytest.mark.slow
def test_a_rerun_carries_on_after_a_kill(tmp_path, ct_model):
    save_model(tmp_path / "m.sparsight", ct_model)
    scans, out = [tmp_path / f"{number}.nii.gz" for number in range(10)], tmp_path / "out"
    for path in scans:
        write_scan(path, phantom(0).scan)
    with subprocess.Popen(
        [sys.executable, "-m", "sparsight", "ct", "segment", *scans, "--model", tmp_path / "m.sparsight", "-o", out]
    ) as process:
        while process.poll() is None and not any(out.glob("*_labels*")):
            time.sleep(0.01)
        process.kill()
    earlier = {path: path.stat().st_mtime_ns for path in out.glob("*_labels*")}
    assert 0 < len(earlier) < len(scans)
    table = segment_files(scans, ct_model, out).table
    assert (len(table), table.brain_ml.nunique()) == (len(scans), 1)
    assert {path: path.stat().st_mtime_ns for path in earlier} == earlier


def test_results_from_before_a_cancel_are_whole(tmp_path, ct_model):
    scans = [tmp_path / f"{number}.nii.gz" for number in range(3)]
    for path in scans:
        write_scan(path, phantom(0).scan)

    def cancel_after_one(fraction, message):
        if fraction:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        segment_files(scans, ct_model, tmp_path / "out", progress=cancel_after_one)
    kept = list((tmp_path / "out").iterdir())
    assert kept
    assert all(read_labels(path).provenance["labels"] == read_labels(path).checksum for path in kept)
