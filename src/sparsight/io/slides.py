"""Opening slides. No pixel of a whole slide is read until it is asked for."""

import functools
import operator
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sparsight.errors import InputError
from sparsight.io.files import PathLike, extension, reading, writing
from sparsight.io.limits import MOST_PIXELS, MOST_SLIDE_PIXELS, check_voxel_count
from sparsight.slides.slide import PLAUSIBLE_MPP, Level, Slide, plausible_mpp

PICTURES = (".png", ".jpg", ".jpeg", ".bmp")
TIFFS = (".tif", ".tiff", ".ome.tif", ".ome.tiff", ".qptiff", ".btf")
SCANNER_FORMATS = (".svs", ".ndpi", ".mrxs", ".scn", ".vms", ".vmu", ".bif", ".svslide", ".czi", ".avs")
SLIDES = (*PICTURES, *TIFFS, *SCANNER_FORMATS)

WHOLE_SLIDE_DICOM = "1.2.840.10008.5.1.4.1.1.77.1.6"
_MICRONS = {"m": 1e6, "cm": 1e4, "mm": 1e3, "µm": 1.0, "um": 1.0, "nm": 1e-3}


def read_slide(path: PathLike, mpp: float | None = None) -> Slide:
    """Open a slide, a tile, or a folder of one DICOM slide. `mpp` replaces the file's pixel size."""
    if mpp is not None and plausible_mpp(mpp) is None:
        raise InputError(f"{path}: mpp must be from {PLAUSIBLE_MPP[0]} to {PLAUSIBLE_MPP[1]} µm a pixel, not {mpp}")
    with reading(path, "a slide"):
        slide = _open(dicom_slide_file(path) or Path(path))
        check_voxel_count((slide.height, slide.width), MOST_SLIDE_PIXELS)

    def guarded(level: Level) -> Level:
        def read(*box: int) -> np.ndarray:
            with reading(path, "a slide"):
                return level.read(*box)

        return replace(level, read=read)

    levels, reopen = tuple(map(guarded, slide.levels)), functools.partial(read_slide, Path(path).absolute())
    return replace(slide, levels=levels, mpp=mpp or plausible_mpp(slide.mpp), reopen=reopen)


def write_slide(path: PathLike, rgb: np.ndarray, mpp: float) -> None:
    """Write an RGB array as tiled OME-TIFF with JPEG compression and one coarser level."""
    import tifffile

    options: dict[str, Any] = {"tile": (256, 256), "compression": "jpeg", "photometric": "rgb"}
    metadata = {"PhysicalSizeX": mpp, "PhysicalSizeY": mpp, "UUID": "urn:uuid:00000000-0000-0000-0000-000000000000"}
    with writing(path) as temporary, tifffile.TiffWriter(temporary, ome=True) as file:
        file.write(rgb, subifds=1, metadata=metadata, **options)
        file.write(np.asarray(Image.fromarray(rgb).reduce(4)), subfiletype=1, **options)


def dicom_slide_file(path: PathLike) -> Path | None:
    """A file of the DICOM slide at `path`, or None if `path` is anything else."""
    if extension(path) in SLIDES and not Path(path).is_dir():
        return None
    from pydicom import filereader, misc

    files = sorted(Path(path).rglob("*")) if Path(path).is_dir() else [Path(path)]
    first = next((file for file in files if file.is_file() and misc.is_dicom(file)), None)
    with reading(first or path, "DICOM"):
        kind = first and filereader.read_file_meta_info(first).get("MediaStorageSOPClassUID")
    return first if kind == WHOLE_SLIDE_DICOM else None


def _open(path: Path) -> Slide:
    if extension(path) in PICTURES:
        return _picture(path)
    import openslide

    vendor = openslide.OpenSlide.detect_format(path)
    if extension(path) in TIFFS and vendor in (None, "generic-tiff"):
        return _tiff(path)
    try:
        return _openslide(openslide.OpenSlide(path))
    except openslide.OpenSlideError:
        if vendor != "dicom":
            raise
        return _bare_dicom(path)


def _on_white(image: Image.Image, background: str = "#ffffff") -> np.ndarray:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, background), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _picture(path: Path) -> Slide:
    with Image.open(path) as image:
        if image.mode not in ("RGB", "RGBA", "P", "CMYK"):
            raise InputError(f"is no bright-field slide: it has no colour (mode {image.mode})")
        return Slide.from_array(_on_white(image))


def _openslide(source: Any) -> Slide:
    background = "#" + source.properties.get("openslide.background-color", "ffffff")

    def level(index: int) -> Level:
        downsample = source.level_downsamples[index]

        def read(top: int, left: int, height: int, width: int) -> np.ndarray:
            corner = round(left * downsample), round(top * downsample)
            return _on_white(source.read_region(corner, index, (width, height)), background)

        width, height = source.level_dimensions[index]
        return Level(height, width, downsample, read)

    x, y = (int(source.properties.get(f"openslide.bounds-{axis}", 0)) for axis in "xy")
    mpp = float(source.properties.get("openslide.mpp-x", "nan"))
    return Slide(tuple(map(level, range(source.level_count))), mpp, (x, y))


def _tiled(
    shape: tuple[int, int], tile: tuple[int, int], full_width: int, decode: Callable[[int], np.ndarray]
) -> Level:
    """A level from tiles that are numbered row by row."""
    across, decode = -(-shape[1] // tile[1]), functools.lru_cache(16)(decode)

    def read(top: int, left: int, height: int, width: int) -> np.ndarray:
        rgb = np.full((height, width, 3), 255, np.uint8)
        for y in range(top - top % tile[0], top + height, tile[0]):
            for x in range(left - left % tile[1], left + width, tile[1]):
                piece = decode(y // tile[0] * across + x // tile[1])
                piece = piece[max(top - y, 0) : top + height - y, max(left - x, 0) : left + width - x]
                rgb[max(y - top, 0) :, max(x - left, 0) :][: len(piece), : piece.shape[1]] = piece
        return rgb

    return Level(*shape, full_width / shape[1], read)


def _tiff(path: Path) -> Slide:
    import tifffile

    with tifffile.TiffFile(path) as file:
        series = max(file.series, key=lambda each: each.keyframe.imagewidth)
        full = series.keyframe
        is_rgb = full.photometric == tifffile.PHOTOMETRIC.RGB or (
            full.photometric == tifffile.PHOTOMETRIC.YCBCR and "JP" in tifffile.COMPRESSION(full.compression).name
        )
        if not is_rgb or full.dtype not in (np.uint8, np.uint16):
            raise InputError(f"is no bright-field slide: it holds {series.dtype} planes {series.shape}, and not RGB")
        levels = tuple(_tiff_level(path, each.keyframe, full.imagewidth) for each in series.levels)
        if not file.is_ome:
            has_unit = full.resolutionunit != tifffile.RESUNIT.NONE and full.resolution[0]
            return Slide(levels, 1 / full.get_resolution(tifffile.RESUNIT.MICROMETER)[0] if has_unit else None)
        images = tifffile.xml2dict(file.ome_metadata or "")["OME"]["Image"]
        pixels = (images[file.series.index(series)] if isinstance(images, list) else images)["Pixels"]
        return Slide(levels, pixels.get("PhysicalSizeX", np.nan) * _MICRONS[pixels.get("PhysicalSizeXUnit", "µm")])


def _tiff_level(path: Path, page: Any, full_width: int) -> Level:
    tile = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
    check_voxel_count((*tile, page.samplesperpixel), 4 * MOST_PIXELS)
    planes, decode_segment = page.shaped[0], page.decode
    per_plane = len(page.dataoffsets) // planes
    if per_plane < -(-page.imagelength // tile[0]) * -(-page.imagewidth // tile[1]):
        raise InputError("has fewer tiles than its size needs")
    if max(map(operator.add, page.dataoffsets, page.databytecounts)) > path.stat().st_size:
        raise InputError("is cut short")

    def segment(index: int) -> np.ndarray:
        with path.open("rb") as file:
            file.seek(page.dataoffsets[index])
            data = file.read(page.databytecounts[index])
        pixels, _, shape = decode_segment(data or None, index, jpegtables=page.jpegtables)
        return np.full(shape, np.iinfo(page.dtype).max, page.dtype)[0] if pixels is None else pixels[0]

    def decode(index: int) -> np.ndarray:
        rgb = np.dstack([segment(index + plane * per_plane) for plane in range(planes)])[..., :3]
        return rgb if rgb.dtype == np.uint8 else rgb >> 8

    return _tiled((page.imagelength, page.imagewidth), tile, full_width, decode)


def _bare_dicom(path: Path) -> Slide:
    """A single level of JPEG tiles, whose header lacks something that OpenSlide insists on."""
    import imagecodecs
    import pydicom

    dataset = pydicom.dcmread(path)
    shape, tile = (dataset.TotalPixelMatrixRows, dataset.TotalPixelMatrixColumns), (dataset.Rows, dataset.Columns)
    count = -(-shape[0] // tile[0]) * -(-shape[1] // tile[1])
    in_order = int(dataset.NumberOfFrames) == count and "PerFrameFunctionalGroupsSequence" not in dataset
    if not in_order or dataset.file_meta.TransferSyntaxUID != pydicom.uid.JPEGBaseline8Bit:
        raise InputError("is a DICOM slide that OpenSlide refuses, and its tiles are not JPEG in plain order")
    frames = list(pydicom.encaps.generate_frames(dataset.PixelData, number_of_frames=count))
    return Slide((_tiled(shape, tile, shape[1], lambda index: imagecodecs.jpeg8_decode(frames[index])),))
