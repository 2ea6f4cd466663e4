import json

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image

from sparsight.errors import InputError
from sparsight.io.cells import read_cells, write_cells
from sparsight.io.slides import read_slide
from sparsight.slides.cells import Region, chosen_area
from sparsight.slides.phantom import make_tile
from sparsight.slides.slide import Slide

RGB, CELLS = make_tile("glandular", size=200)
SLIDE = Slide.from_array(RGB, 0.5)
SQUARE = [[10, 20], [14, 20], [14, 24], [10, 24], [10, 20]]
BIG = [[0, 0], [900, 0], [900, 900], [0, 900], [0, 0]]


def feature(kind, shape, coordinates, **more):
    geometry = {"type": shape, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": {"objectType": kind, **more}}


def xml_points(tag, ring):
    return "".join(f'<{tag} X="{x}" Y="{y}"/>' for x, y in ring[:-1])


@pytest.mark.parametrize(
    ("name", "options", "mpp"),
    [
        ("strips.tif", {"rowsperstrip": 7, "resolution": (72, 72), "resolutionunit": "inch"}, None),
        ("tiles.tif", {"tile": (64, 48), "resolution": (40_000, 40_000), "resolutionunit": "centimeter"}, 0.25),
        ("a.ome.tif", {"tile": (64, 64), "metadata": {"PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm"}}, 0.5),
        ("a.svs", {"tile": (64, 64), "description": "Aperio Image Library|MPP = 0.499", "metadata": None}, 0.499),
        ("planes.tif", {"planarconfig": "separate", "compression": "zlib"}, None),
    ],
)
def test_slides_give_their_pixels_and_a_plausible_size(tmp_path, name, options, mpp):
    stored = np.moveaxis(RGB, -1, 0) if "planarconfig" in options else RGB
    tifffile.imwrite(tmp_path / name, stored, photometric="rgb", **options)
    slide = read_slide(tmp_path / name)
    assert slide.mpp == pytest.approx(mpp)
    np.testing.assert_array_equal(slide.region(30, 50, 170, 99, 1), RGB[30:, 50:149])
    assert read_slide(tmp_path / name, mpp=2).mpp == 2


def test_transparency_is_glass(tmp_path):
    Image.new("RGBA", (9, 9)).save(tmp_path / "clear.png")
    assert read_slide(tmp_path / "clear.png").region(0, 0, 9, 9, 1).min() == 255


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.svs"])
@pytest.mark.parametrize("keep", [0, 0.5])
def test_a_truncated_slide_is_refused_by_name(tmp_path, name, keep):
    Image.fromarray(RGB).save(tmp_path / name, "TIFF" if name == "a.svs" else None)
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: int(keep * len(whole))])
    with pytest.raises(InputError, match=name):
        read_slide(tmp_path / name).region(0, 0, 200, 200, 1)


def test_fluorescence_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.ome.tif", np.moveaxis(RGB, -1, 0), photometric="minisblack")
    with pytest.raises(InputError, match="no bright-field slide"):
        read_slide(tmp_path / "a.ome.tif")


ONE_CELL = {
    "qupath.geojson": json.dumps(
        {"features": [feature("cell", "Polygon", [SQUARE]), feature("annotation", "Point", [1, 1])]}
    ),
    "nan.geojson": json.dumps([feature("detection", "MultiPolygon", [[SQUARE]], measurements={"a": float("nan")})]),
    "nucleus.geojson": json.dumps(
        feature("cell", "Polygon", [BIG]) | {"nucleusGeometry": {"type": "Polygon", "coordinates": [SQUARE]}}
    ),
    "cellvit.geojson": json.dumps([feature("annotation", "MultiPoint", [[12, 22]])]),
    "hovernet.json": json.dumps({"nuc": {"1": {"centroid": [11.5, 21.5], "contour": SQUARE, "type": 1}}}),
    "qupath.tsv": "Image\tClass\tCentroid X µm\tCentroid Y µm\na.svs\tTumor\t6\t11\n",
    "capitals.tsv": "CENTROID X µM\tCENTROID Y µM\n6\t11\n".upper(),
    "plain.csv": "Y;X\n22,0;12,0\n",
    "aperio.xml": f"<Annotations><Annotation><Region>{xml_points('Vertex', SQUARE)}</Region></Annotation>"
    "</Annotations>",
    "asap.xml": '<ASAP_Annotations><Annotation Type="Dot"><Coordinate X="12,0" Y="22"/></Annotation>'
    "</ASAP_Annotations>",
}


@pytest.mark.parametrize("name", ONE_CELL)
def test_every_format_puts_a_cell_in_the_same_place(tmp_path, name):
    (tmp_path / name).write_text(ONE_CELL[name], encoding="utf-8")
    np.testing.assert_allclose(read_cells(tmp_path / name, SLIDE).xy, [[12, 22]])


def test_a_label_image(tmp_path):
    labels = np.zeros((50, 50), np.uint16)
    labels[20:24, 10:14], labels[24:30, 10:12] = 700, 9000
    Image.fromarray(labels).save(tmp_path / "labels.png")
    cells = read_cells(tmp_path / "labels.png")
    np.testing.assert_allclose(cells.xy, [[12, 22], [11, 27]])
    assert shapely.Polygon(cells.outlines[0]).bounds == (10, 20, 14, 24)


@pytest.mark.parametrize("name", ["qupath.geojson", "qupath.tsv"])
def test_qupath_counts_from_the_scanned_area(tmp_path, name):
    (tmp_path / name).write_text(ONE_CELL[name], encoding="utf-8")
    placed = read_cells(tmp_path / name, Slide(SLIDE.levels, 0.5, bounds_origin=(100, 50)))
    np.testing.assert_allclose(placed.xy, [[112, 72]])
    write_cells(tmp_path / "back.geojson", placed, (100, 50))
    np.testing.assert_allclose(read_cells(tmp_path / "back.geojson").xy, [[12, 22]])


@pytest.mark.parametrize("name", ["cells.geojson", "cells.csv"])
def test_written_cells_come_back(tmp_path, name):
    write_cells(tmp_path / name, CELLS)
    again = read_cells(tmp_path / name, SLIDE)
    np.testing.assert_allclose(again.xy, CELLS.xy, atol=0.02)
    assert again.features["class"].tolist() == CELLS.features["class"].tolist()
    if name.endswith("geojson"):
        assert shapely.is_valid(shapely.get_parts(shapely.from_geojson((tmp_path / name).read_text()))).all()


def test_regions_limit_the_cells(tmp_path):
    ring = xml_points("Coordinate", BIG)
    (tmp_path / "a.xml").write_text(
        f'<ASAP_Annotations><Annotation PartOfGroup="t">{ring}</Annotation></ASAP_Annotations>'
    )
    drawn = read_cells(tmp_path / "a.xml")
    assert (len(drawn), drawn.regions[0].name) == (0, "t")
    kept = CELLS.within(chosen_area([*drawn.regions, Region("", shapely.box(0, 0, 100, 200), excluded=True)], SLIDE))
    np.testing.assert_array_equal(kept.xy, CELLS.xy[CELLS.xy[:, 0] >= 100])
    np.testing.assert_allclose(kept.outlines.centres(), kept.xy, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("far.csv", "x,y\n5000,1\n", "outside the slide"),
        ("gap.csv", "x,y\n1,1\n2,\n", "line 3 has no position"),
        ("two.tsv", "Image\tx\ty\na\t1\t1\nb\t1\t1\n", "several images"),
        ("microns.tsv", ONE_CELL["qupath.tsv"], "no pixel size"),
        ("other.json", '{"name": 1}', "not GeoJSON"),
        ("cut.geojson", ONE_CELL["qupath.geojson"][:50], "cannot be read"),
        ("other.xml", "<html/>", "not from Aperio"),
        ("entities.xml", '<!DOCTYPE a [<!ENTITY b "c">]><Annotations>&b;</Annotations>', "cannot be read"),
    ],
)
def test_a_bad_cell_file_names_its_fault(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_cells(tmp_path / name, Slide.from_array(RGB))
