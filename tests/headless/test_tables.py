import pandas as pd
import pytest

from sparsight.errors import InputError
from sparsight.io.cells import read_cells
from sparsight.io.numbers import numbers
from sparsight.io.tables import write_table
from sparsight.workflows.batch import cohort_inputs

SAVED_AS = {
    "clean": "image,labels,Site\nscans/ö.nii,l.nii,007\n",
    "excel": "\ufeffsep=;\r\nImage ; LABELS;Site;;\r\n;;;;\r\n scans\\ö.nii ;l.nii;007;;\r\n\r\n",
    "titled": 'Our study, 2027\n\nimage\tlabels\tSite\n"scans/ö.nii"\tl.nii\t007',
    "pasted twice": "image,labels,Site\nscans/ö.nii,l.nii,007\nimage,labels,Site\n",
}


def rows(path):
    return [(each.path, each.file("labels"), each.row["Site"]) for each in cohort_inputs(path, ["image", "labels"], [])]


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_cohort_as_people_save_it(tmp_path, form):
    (tmp_path / "c.csv").write_bytes(SAVED_AS[form].encode())
    assert rows(tmp_path / "c.csv") == [(tmp_path / "scans/ö.nii", tmp_path / "l.nii", "007")]


def test_a_cohort_in_excel(tmp_path):
    pd.DataFrame({"Image": ["a.nii"], "labels": ["l.nii"], "Site": ["007"]}).to_excel(tmp_path / "c.xlsx", startrow=2)
    assert rows(tmp_path / "c.xlsx") == [(tmp_path / "a.nii", tmp_path / "l.nii", "007")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "needs the columns image, labels"),
        (b"image,labels\n", "lists no image"),
        (b"image,labels\n\n,l.nii\n", "line 3 has no image"),
        (b"image,labels\na,1.nii,l.nii\n", "line 2 has more values"),
        (b"image,labels,Image\na,b,c\n", "two columns named 'image'"),
        ("image,labels\nö,b\n".encode("latin-1"), "not UTF-8"),
    ],
)
def test_a_bad_cohort_names_its_fault(tmp_path, content, cause):
    (tmp_path / "c.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        rows(tmp_path / "c.csv")


@pytest.mark.parametrize("texts", [["0.25", "1234.5"], ["0,25", "1234,5"], ["0.25", "1,234.5"], ["0,25", "1.234,5"]])
def test_numbers_in_any_locale(texts):
    assert numbers(pd.Series(texts)).tolist() == [0.25, 1234.5]


@pytest.mark.parametrize(("text", "cause"), [("1,234", "decimals or thousands"), ("wide", "not a number")])
def test_a_doubtful_number_is_not_guessed(text, cause):
    with pytest.raises(InputError, match=cause):
        numbers(pd.Series(["12", text], name="x"))


def test_text_cannot_become_a_formula(tmp_path):
    write_table(tmp_path / "t.csv", pd.DataFrame({"image": ["-a.nii"], "@note": ["=1+1"], "change": [-2.5]}))
    assert (tmp_path / "t.csv").read_text() == "image,'@note,change\n./-a.nii,'=1+1,-2.5\n"


@pytest.mark.parametrize(
    ("late", "expected"),
    [
        ("1.5;2.5;3;7", [1.5, 2.5, 3]),
        (" 1.5 ;2.5;;7\n;;;", [1.5, 2.5, float("nan")]),
        ("1,5;2,5;n/a;7", [1.5, 2.5, float("nan")]),
        ("x;y;area;class\n1.5;2.5;3;7", [1.5, 2.5, 3]),
        ("1.5;2.5;large;7", [1.5, 2.5, "large"]),
    ],
)
def test_the_end_of_a_long_cell_table_may_be_written_in_another_way(tmp_path, late, expected):
    (tmp_path / "c.csv").write_text("x;y;area;class\n" + "4;5;6;007\n" * 200 + late)
    cells = read_cells(tmp_path / "c.csv")
    assert [*cells.xy[-1], cells.features["area"].iloc[-1]] == pytest.approx(expected, nan_ok=True)
    assert cells.xy[:-1].tolist() == [[4, 5]] * 200
    assert cells.features["class"].tolist() == ["007"] * 200 + ["7"]


@pytest.mark.parametrize(("late", "cause"), [("4,", "line 203 has no position"), ("4,5,5", "line 203 has more values")])
def test_a_fault_far_down_a_cell_table_is_named_by_its_line(tmp_path, late, cause):
    (tmp_path / "c.csv").write_text("x,y\n\n" + "4,5\n" * 200 + late)
    with pytest.raises(InputError, match=cause):
        read_cells(tmp_path / "c.csv")
