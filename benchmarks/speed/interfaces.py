"""Every feature through the API, the command and the widget, on a small input and a large one. Needs a display."""

import shutil
import sys
import time

import napari
import numpy as np
import pandas as pd
from generated import thin_slice_scan, write_large_slide
from qtpy.QtCore import QEventLoop, QTimer
from timing import SPARSIGHT, command_seconds, seconds, shown

from sparsight.cache import cache_folder
from sparsight.ct.labelling import segment
from sparsight.ct.region import candidate_region
from sparsight.io.cells import read_cells, write_cells
from sparsight.io.models import save_model
from sparsight.io.scans import read_scan, write_labels, write_scan
from sparsight.io.slides import read_slide
from sparsight.io.tables import write_table
from sparsight.workflows import slide_training
from sparsight.workflows.ct_segmenting import volume_columns
from sparsight.workflows.ct_training import train_on_cohort
from sparsight.workflows.samples import write_phantoms, write_tiles
from sparsight.workflows.slide_cases import folder_cases
from sparsight.workflows.slide_classifying import classify
from sparsight.workflows.slide_steps import OpenCase

COLUMNS = ("Work", "API", "Command", "Widget", "Longest freeze")


def idle(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def row(work, api=None, words=None, panel=None, click=None):
    """Each way starts from an empty cache. The freeze is the longest time for which Qt handled no event."""
    times = [None] * 4
    shutil.rmtree(cache_folder(), ignore_errors=True)
    times[0] = api and seconds(api)
    shutil.rmtree(cache_folder(), ignore_errors=True)
    times[1] = words and command_seconds(*SPARSIGHT, *words)
    if panel:
        shutil.rmtree(cache_folder(), ignore_errors=True)
        idle(500)
        ticks, timer = [time.perf_counter()], QTimer(interval=5)
        timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
        timer.start()
        times[2] = seconds(lambda: (click(), panel.jobs.wait()))
        idle(2000)  # drawing, measuring and saving follow
        times[3] = np.diff([*ticks, time.perf_counter()]).max()
    return work, *(shown(each) if each else "" for each in times), True


def rows(options, folder):
    viewer = napari.Viewer()
    names = "CT: Candidate region", "CT: Train", "CT: Segment", "CT: Study", "Slides: Cells", "Slides: Classifier"
    region, training, segmenting, study, cells, classifier = (
        viewer.window.add_plugin_dock_widget("napari-sparsight", name, tabify=True)[1] for name in names
    )
    cohort, model_file = write_phantoms(folder / "phantoms", 4, seed=3, size=256), folder / "ct.sparsight"
    model, training.cohort.value = train_on_cohort(cohort), cohort
    blank = np.zeros((30, 512, 512), np.uint8)
    viewer.add_image(blank)
    viewer.add_labels(blank)
    yield row("For comparison, napari adds empty labels", panel=region, click=lambda: viewer.add_labels(blank))
    yield row("And removes them", panel=region, click=viewer.layers.pop)
    viewer.layers.clear()
    yield row("`--help`", words=["--help"])
    discovery = "import npe2; npe2.PluginManager.instance().discover()"
    yield "Plugin discovery, of all plugins", "", shown(command_seconds(sys.executable, "-c", discovery)), "", "", True
    yield row(
        "Train, 4 phantoms",
        lambda: train_on_cohort(cohort),
        ["ct", "train", cohort, "-o", model_file],
        training,
        training.train,
    )
    write_scan(folder / "thin.nii.gz", thin_slice_scan())
    real = options.data / "ct/jpeg-lossless-tilt"
    first = command_seconds(
        *SPARSIGHT,
        "ct",
        "segment",
        real,
        "--model",
        model_file,
        "-o",
        folder / "cold",
        NUMBA_CACHE_DIR=folder / "numba",
    )
    yield "The first `ct segment` after installing", "", shown(first), "", "", True
    for name, path in (("30 slices of JPEG DICOM", real), ("300 slices of NIfTI", folder / "thin.nii.gz")):
        viewer.layers.clear()
        yield from scan_rows(name, path, model, model_file, region, segmenting)
        yield from painting_rows(path, folder / name, training, segmenting, study)
    viewer.layers.clear()
    tiles = write_tiles(folder / "tiles", 30, seed=3)
    slide_model, model_file = slide_training.train(slide_training.cohort_cases(tiles)), folder / "slides.sparsight"
    save_model(model_file, slide_model)
    classifier.add_cohort(tiles)
    classifier.wait()
    yield row(
        "Train, 30 tiles",
        lambda: slide_training.train(slide_training.cohort_cases(tiles)),
        ["slide", "train", tiles, "-o", folder / "m"],
        classifier,
        classifier.train,
    )
    for name in ("small", "large"):
        (folder / name).mkdir()
    write_large_slide(folder / "large/a.ome.tif", 8000)
    shutil.copy(options.data / "slides/formats/CMU-1-Small-Region.svs", folder / "small")
    for name, kind in (("a small SVS", "small"), ("an OME-TIFF of 8,000 px", "large")):
        viewer.layers.clear()
        yield from slide_rows(name, folder_cases(folder / kind)[0], slide_model, model_file, cells, classifier)
    viewer.close()


def scan_rows(name, path, model, model_file, region_panel, segmenting):
    scan, out = read_scan(path), model_file.parent / "out"
    region = candidate_region(scan)
    labels, z = segment(model.segmenter, scan, region), len(region) // 2
    yield row(f"Open {name}", lambda: read_scan(path), ["info", path], region_panel, lambda: region_panel.open(path))
    yield row(
        "  region",
        lambda: candidate_region(scan),
        ["ct", "mask", path, "-o", out / "mask.nii.gz"],
        region_panel,
        region_panel.find_region,
    )
    words = ["ct", "segment", path, "--model", model_file, "-o", out]
    yield row(
        "  segment the stack",
        lambda: segment(model.segmenter, scan, region),
        words,
        segmenting,
        segmenting.segment_stack,
    )
    yield row(
        "  segment one slice",
        lambda: segment(model.segmenter, scan, region, z),
        None,
        segmenting,
        segmenting.segment_slice,
    )
    one, whole = (seconds(lambda only=only: segment(model.segmenter, scan, region, only), 3) for only in (z, None))
    yield "  one slice over the stack, target 0.1", f"{one / whole:.2f}", "", "", "", one < 0.1 * whole
    for extension in ("nii.gz", "seg.nrrd", "dcm")[: 2 + path.is_dir()]:
        yield row(f"  save as .{extension}", lambda extension=extension: write_labels(out / f"a.{extension}", labels))
    yield row(
        "  volumes and measures",
        lambda: volume_columns(labels),
        ["ct", "volumes", out / "a.nii.gz", "-o", out / "v.csv"],
    )


def painting_rows(path, folder, training, segmenting, study):
    training.add_empty()
    strokes = training.viewer.layers.selection.active
    middle = np.array(strokes.data.shape) // 2

    def paint():
        for value in (1, 2):
            strokes.paint(np.add(middle, (0, 0, 40 * value)), value)
        training.wait()

    training.viewer.dims.set_current_step(0, middle[0])
    yield row("  paint, and get the preview", panel=training, click=paint)
    training.viewer.layers.clear()
    write_table(folder / "two.csv", pd.DataFrame({"image": [path, path]}))
    study.start(folder / "two.csv", folder / "study")
    study.wait()
    segmenting.segment_stack()
    segmenting.wait()
    yield row("  accept it in a study, and open the next", panel=study, click=study.accept)


def slide_rows(name, case, model, model_file, cells_panel, classifier):
    path, out, cells_panel.scope.value = case.path, model_file.parent / "cells", "on the whole slide"
    yield row(f"Open {name}", lambda: read_slide(path), ["info", path], cells_panel, lambda: cells_panel.open(path))
    cells = OpenCase(case).cells()
    yield row(
        f"  detect {len(cells):,} cells",
        lambda: OpenCase(case).cells(),
        ["slide", "detect", path, "-o", out],
        cells_panel,
        cells_panel.detect,
    )
    for file in (out / "all.geojson", out / "all.csv"):
        yield row(
            f"  save as {file.suffix}",
            lambda file=file: write_cells(file, cells),
            None,
            cells_panel,
            lambda file=file: cells_panel.save(file),
        )
        yield row(
            "  and read that",
            lambda file=file: read_cells(file),
            ["info", file],
            cells_panel,
            lambda file=file: cells_panel.attach(file),
        )
    classifier.table.add([case])
    words, last = (
        ["slide", "classify", path, "--model", model_file, "-o", out / "r.csv"],
        classifier.table.rowCount() - 1,
    )
    yield row(
        "  detect and classify", lambda: classify(model, case), words, classifier, lambda: classifier.show_row(last)
    )
    yield row("  go on to a tile", panel=classifier, click=lambda: classifier.show_row(0))
