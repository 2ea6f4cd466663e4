"""How much a file may claim to hold. A damaged header is refused before any memory is taken for it."""

import math
from collections.abc import Iterable

from sparsight.errors import InputError

MOST_VOXELS = 2**30
"""As in 1,024 slices of 1,024 x 1,024."""

MOST_PIXELS = 2**28
"""Of an image, or one tile or strip of it, that is decoded whole."""

MOST_SLIDE_PIXELS = 2**38
MOST_JSON_BYTES = 2**32
MOST_XML_BYTES = 2**29
"""Also for the sheets inside an Excel file."""

MOST_XML_DEPTH = 32
MOST_GZIP_RATIO = 200
"""For JSON, which shrinks to a tenth or so."""

MOST_DEFLATE_RATIO = 1032
"""No gzip file unpacks to more."""


def check_voxel_count(shape: Iterable[int], most: int = MOST_VOXELS) -> None:
    sizes = [int(size) for size in shape]
    if not 0 < math.prod(sizes) <= most or min(sizes) < 1:
        raise InputError(f"claims the size {' x '.join(map(str, sizes))}, and from 1 to {most:,} values can be read")


def check_byte_count(count: int, most: int) -> None:
    if count > most:
        raise InputError(f"holds more than the {most // 2**20:,} MB that can be read: export less, or export a table")
