"""Large inputs, made quickly."""

import functools
import json

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from sparsight.ct.grid import Grid
from sparsight.ct.phantom import make_phantom
from sparsight.ct.scan import Scan
from sparsight.slides.phantom import MPP, make_tile

TILE = 512


def thin_slice_scan():
    """300 x 512 x 512, at 0.5 mm."""
    scan = make_phantom(5, 1, slices=50, slice_mm=3).scan
    hu = scan.hu.repeat(6, axis=0)
    hu += np.random.default_rng(0).integers(-8, 9, hu.shape, np.int16)
    return Scan(hu, Grid.regular(hu.shape, (0.5, *scan.grid.pixel_mm)))


def write_large_slide(path, side):
    """A pyramid of drawn tiles, repeated in a disc that leaves the corners as glass."""
    kinds = [np.full((TILE, TILE, 3), 250, np.uint8), *(make_tile("glandular", seed, TILE)[0] for seed in range(8))]
    across = -(-side // TILE)
    in_disc = np.hypot(*(np.indices((across, across)) + 0.5 - side / TILE / 2)) < 0.47 * side / TILE
    layout = np.random.default_rng(0).integers(1, len(kinds), (across, across)) * in_disc
    encoded = functools.cache(lambda kind: bytes(imagecodecs.jpeg8_encode(kinds[kind], level=80)))
    options = {"tile": (TILE, TILE), "compression": "jpeg", "photometric": "rgb"}
    with tifffile.TiffWriter(path, bigtiff=True, ome=True) as file:
        metadata = {"PhysicalSizeX": MPP, "PhysicalSizeY": MPP}
        file.write(
            map(encoded, layout.ravel()), shape=(side, side, 3), dtype=np.uint8, subifds=2, metadata=metadata, **options
        )
        for step in (4, 16):
            small = np.array([Image.fromarray(each).reduce(step) for each in kinds])
            level = small[layout].swapaxes(1, 2).reshape(across * TILE // step, -1, 3)
            file.write(level[: side // step, : side // step], subfiletype=1, **options)


def cell_outlines(count, corners=16):
    """(cell, corner, xy) on a slide of 40,000 px."""
    rng, turns = np.random.default_rng(0), np.linspace(0, 2 * np.pi, corners, endpoint=False)
    radii = rng.uniform(5, 9, (count, corners, 1))
    return (rng.uniform(20, 39_980, (count, 1, 2)) + radii * np.c_[np.cos(turns), np.sin(turns)]).round(2)


def write_qupath_table(path, count, measurements=40):
    """With the columns of QuPath's exported detections."""
    rng = np.random.default_rng(0)
    names = ["Centroid X µm", "Centroid Y µm", *(f"Nucleus: Measure {k}" for k in range(measurements))]
    with path.open("w", encoding="utf-8") as file:
        print(
            "Image", "Object ID", "Object type", "Name", "Classification", "Parent", "ROI", *names, sep="\t", file=file
        )
        for row in range(count):
            facts = "a.svs", f"{row:036x}", "Cell", "", ("Tumor", "Stroma")[row % 2], "Root object (Image)", "Polygon"
            print(*facts, *(rng.random(len(names)) * 100).round(4).tolist(), sep="\t", file=file)


def write_hovernet_json(path, outlines):
    cells = [{"centroid": each.mean(axis=0).tolist(), "contour": each.tolist(), "type": 1} for each in outlines]
    path.write_text(json.dumps({"mag": 40, "nuc": dict(enumerate(cells))}))


def write_aperio_xml(path, outlines):
    regions = ("".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in each.tolist()) for each in outlines)
    body = "\n".join(f"<Region><Vertices>{each}</Vertices></Region>" for each in regions)
    path.write_text(f"<Annotations><Annotation><Regions>{body}</Regions></Annotation></Annotations>")


def write_label_image(path, side):
    """A disc in each square of 24 px."""
    disc = np.hypot(*(np.indices((24, 24)) - 11.5)) < 8
    tifffile.imwrite(path, np.kron(np.arange(1, (side // 24) ** 2 + 1, dtype=np.uint32).reshape(side // 24, -1), disc))
