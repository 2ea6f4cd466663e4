"""Each reader beside the library call that a user would make in its place."""

import json
from xml.etree import ElementTree

import nibabel
import numpy as np
import openslide
import pandas as pd
import SimpleITK as sitk
import tifffile
from generated import (
    cell_outlines,
    thin_slice_scan,
    write_aperio_xml,
    write_hovernet_json,
    write_label_image,
    write_qupath_table,
)
from shapely.geometry import shape
from skimage.measure import regionprops_table
from timing import in_turns, shown

from sparsight.ct.scan import LabelMap
from sparsight.io.cells import read_cells, write_cells
from sparsight.io.scans import read_labels, read_scan, write_labels, write_scan
from sparsight.io.slides import read_slide
from sparsight.slides.cells import Cells, Outlines

COLUMNS = ("File", "Peer", "Ours", "Peer's", "Ratio")
CELLS = 100_000


def row(name, path, read, peer_name, peer):
    ours, theirs = in_turns(lambda: read(path), lambda: peer(path), repeats=3)
    return name, peer_name, shown(ours), shown(theirs), f"{theirs / ours:.1f}x", True


def rows(options, folder):
    yield from scans(options.data, folder)
    yield from slides(options.data)
    yield from cells(folder)


def with_simpleitk(path):
    files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(next(path.rglob("*.dcm")).parent) if path.is_dir() else path
    return sitk.GetArrayFromImage(sitk.ReadImage(files))


def scans(data, folder):
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    yield row("JPEG DICOM, 30 real slices", data / "ct/jpeg-lossless-tilt", read_scan, "SimpleITK", with_simpleitk)
    scan = thin_slice_scan()
    labels = LabelMap(np.digitize(scan.hu, (0, 20, 100)).astype(np.uint8), scan.grid)
    for name in ("a.nii.gz", "a.nrrd"):
        write_scan(folder / name, scan)
    write_labels(folder / "a.seg.nrrd", labels)
    yield row(
        "NIfTI, 300 slices", folder / "a.nii.gz", read_scan, "nibabel", lambda p: np.asarray(nibabel.load(p).dataobj)
    )
    yield row("NRRD, 300 slices", folder / "a.nrrd", read_scan, "SimpleITK", with_simpleitk)
    yield row("`.seg.nrrd`, 300 slices", folder / "a.seg.nrrd", read_labels, "SimpleITK", with_simpleitk)


def slides(data):
    yield row(
        "A real SVS, 2,000 px square of it",
        data / "slides/formats/CMU-1-Small-Region.svs",
        lambda path: read_slide(path).levels[0].read(0, 0, 2000, 2000),
        "OpenSlide",
        lambda path: np.asarray(openslide.OpenSlide(path).read_region((0, 0), 0, (2000, 2000)).convert("RGB")),
    )


def geojson_centres(path):
    return [shape(each["geometry"]).centroid for each in json.loads(path.read_bytes())["features"]]


def hovernet_outlines(path):
    return [np.array(each["contour"]) for each in json.loads(path.read_bytes())["nuc"].values()]


def xml_outlines(path):
    regions = ElementTree.parse(path).iter("Region")
    return [np.array([(float(v.get("X")), float(v.get("Y"))) for v in each.iter("Vertex")]) for each in regions]


def cells(folder):
    outlines = cell_outlines(CELLS)
    for name in ("a.geojson", "a.csv"):
        write_cells(folder / name, Cells(outlines.mean(axis=1), outlines=Outlines.of(outlines)))
    write_qupath_table(folder / "a.tsv", CELLS)
    write_hovernet_json(folder / "a.json", outlines)
    write_aperio_xml(folder / "a.xml", outlines[: CELLS // 5])
    write_label_image(folder / "a.tif", 3408)
    for name, file, *peer in (
        (f"GeoJSON, {CELLS:,} cells", "a.geojson", "json and shapely", geojson_centres),
        (f"HoVer-Net JSON, {CELLS:,} cells", "a.json", "json", hovernet_outlines),
        (f"CSV of x and y, {CELLS:,} cells", "a.csv", "pandas", pd.read_csv),
        (f"QuPath's table, {CELLS:,} cells x 49", "a.tsv", "pandas", pd.read_table),
        (f"Aperio XML, {CELLS // 5:,} cells", "a.xml", "ElementTree", xml_outlines),
        (
            "Label image, 20,164 cells",
            "a.tif",
            "`regionprops_table`, without outlines",
            lambda path: regionprops_table(tifffile.imread(path), properties=("label", "centroid", "area")),
        ),
    ):
        yield row(name, folder / file, read_cells, *peer)
