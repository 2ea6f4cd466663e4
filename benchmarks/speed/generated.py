"""Large inputs, made quickly."""

import functools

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
