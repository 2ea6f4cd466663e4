"""Time and memory on large inputs."""

import pandas as pd
from generated import thin_slice_scan, write_large_slide, write_qupath_table
from timing import seconds_and_gigabytes, shown

from sparsight.io.models import save_model
from sparsight.io.scans import write_scan
from sparsight.workflows.samples import write_phantoms, write_tiles
from sparsight.workflows.slide_training import cohort_cases, train

COLUMNS = ("Work", "Time", "Peak memory", "Target")
MOST_GB = 2
BROWSE = """
import napari, sys
viewer = napari.Viewer()
viewer.open(sys.argv[1:], plugin="napari-sparsight")
for step in range(20):
    viewer.scene.camera.zoom *= 1.25
    viewer.scene.camera.center = [each + 90 for each in viewer.scene.camera.center]
    viewer.screenshot(flash=False)
viewer.close()
"""


def within_memory(work, time_s, gigabytes):
    return work, shown(time_s), f"{gigabytes:.2f} GB", f"under {MOST_GB} GB", gigabytes < MOST_GB


def rows(options, folder):
    yield from scans(folder)
    yield from slides(folder)
    write_qupath_table(folder / "qupath.tsv", 1_000_000)
    yield within_memory(
        "Reading QuPath's table of a million cells x 49", *seconds_and_gigabytes("info", folder / "qupath.tsv")
    )


def scans(folder):
    table, peaks, model = pd.read_csv(write_phantoms(folder, 5, size=256)), {}, folder / "ct.sparsight"
    for count in (15, 150):
        table.iloc[[row % len(table) for row in range(count)]].to_csv(folder / "many.csv", index=False)
        time_s, peaks[count] = seconds_and_gigabytes("ct", "train", folder / "many.csv", "-o", model)
        yield (
            f"`ct train`, {count} scans",
            shown(time_s),
            f"{peaks[count]:.2f} GB",
            "as on 15, within 10%",
            peaks[count] < 1.1 * peaks[15],
        )
    write_scan(folder / "thin.nii", thin_slice_scan())
    measured = seconds_and_gigabytes("ct", "segment", folder / "thin.nii", "--model", model, "-o", folder)
    yield within_memory("`ct segment`, 300 x 512 x 512", *measured)


def slides(folder):
    save_model(folder / "m.sparsight", train(cohort_cases(write_tiles(folder / "tiles", 12))))
    totals = []
    for side in (12_649, 40_000):
        slide, result = folder / f"{side}.ome.tif", folder / "result.csv"
        write_large_slide(slide, side)
        detecting = seconds_and_gigabytes("slide", "detect", slide, "-o", folder, "--geojson")
        classifying = seconds_and_gigabytes("slide", "classify", slide, "--model", folder / "m.sparsight", "-o", result)
        yield within_memory(
            f"`slide detect --geojson`, {side:,} px square, {pd.read_csv(result).cell_count[0]:,} cells", *detecting
        )
        yield within_memory("then `slide classify`", *classifying)
        yield within_memory(
            "then reading its GeoJSON", *seconds_and_gigabytes("info", folder / f"{side}_cells.geojson")
        )
        totals.append(detecting[0] + classifying[0])
    yield "Ten times the area", f"{totals[1] / totals[0]:.1f}x", "", "at most 11x", totals[1] < 11 * totals[0]
    yield within_memory(
        "`slide classify` again, from the cache",
        *seconds_and_gigabytes("slide", "classify", slide, "--model", folder / "m.sparsight", "-o", result),
    )
    yield within_memory("Opening it in napari, and 20 zooms", *seconds_and_gigabytes(slide, code=BROWSE))
    with_cells = seconds_and_gigabytes(slide, folder / f"{side}_cells.geojson", code=BROWSE)
    yield within_memory("The same with the cells of its GeoJSON", *with_cells)
