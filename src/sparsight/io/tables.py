"""Tables as people save them from spreadsheets, and tables that are safe to open in one."""

import csv
import itertools
import re
import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sparsight.errors import InputError
from sparsight.io.files import PathLike, extension, reading, writing
from sparsight.io.limits import MOST_XML_BYTES, check_byte_count
from sparsight.names import class_key

TABLES = (".csv", ".tsv", ".txt", ".xlsx")
HEADER_WITHIN_ROWS = 30
PATH_COLUMNS = ("image", "labels", "mask", "cells", "regions")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class RaggedTableError(InputError):
    """Values cannot be matched to the names in the header."""


def column_key(name: object) -> str:
    """A column's name as we compare it, with µ written as u."""
    return class_key(str(name)).replace("\N{GREEK SMALL LETTER MU}", "u")


def read_table(
    path: PathLike, is_header: Callable[[set[str]], bool], needs: str, keep: Callable[[str], bool] | None = None
) -> pd.DataFrame:
    """Read CSV, TSV or Excel as stripped text, indexed by line number, without its empty rows.

    Parameters
    ----------
    is_header
        Recognises the header by its `column_key` names. Rows above it are titles.
    needs
        Says which columns that takes, for the error message.
    keep
        Chooses the columns to read, by `column_key`.
    """
    with reading(path, "a table"):
        found = (_read_excel if extension(path) == ".xlsx" else _read_text)(Path(path), is_header, keep)
        if found is None:
            raise InputError(f"needs {needs}")
        line, table = found
        table = table.fillna("").apply(lambda column: column.str.strip()).set_axis(table.index + line + 1)
        names = table.iloc[0]
        table = table.iloc[1:].set_axis(names.tolist(), axis=1)
        stray = (table.iloc[:, np.flatnonzero(names != "")[-1] + 1 :] != "").any(axis=1)
        if stray.any():
            raise RaggedTableError(f"line {stray.idxmax()} has more values than the header has names")
        table = table.loc[(table != "").any(axis=1), (names != "").to_numpy()]
        keys = table.columns.map(column_key)
        if keys.has_duplicates:
            raise InputError(f"has two columns named {keys[keys.duplicated()][0]!r}")
        return table.loc[~(table == table.columns).all(axis=1)]  # pasted tables repeat their header


def _read_text(
    path: Path, is_header: Callable[[set[str]], bool], keep: Callable[[str], bool] | None
) -> tuple[int, pd.DataFrame] | None:
    try:
        with path.open(encoding="utf-8-sig") as file:
            top = list(itertools.islice(file, HEADER_WITHIN_ROWS))
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text: save it as CSV UTF-8 or as .xlsx") from None
    for line, separator in itertools.product(range(len(top)), ",;\t|"):
        names, *rows = csv.reader(top[line:], delimiter=separator, skipinitialspace=True)
        if is_header(set(map(column_key, names))):
            # A spare column catches values that an unquoted separator has pushed along.
            columns = range(max(map(len, [names, *rows])) + (keep is None))
            table = pd.read_csv(
                path,
                sep=separator,
                skiprows=line,
                names=columns,
                usecols=[column for column, name in enumerate(names) if keep(column_key(name))] if keep else None,
                dtype=str,
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
            return line, table
    return None


def _read_excel(
    path: Path, is_header: Callable[[set[str]], bool], keep: Callable[[str], bool] | None
) -> tuple[int, pd.DataFrame] | None:
    with zipfile.ZipFile(path) as archive:
        check_byte_count(sum(member.file_size for member in archive.infolist()), MOST_XML_BYTES)
    for sheet in pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False).values():
        for line, row in enumerate(sheet.head(HEADER_WITHIN_ROWS).itertuples(index=False)):
            if is_header(set(map(column_key, row))):
                wanted = [bool(name) and (keep is None or keep(column_key(name))) for name in row]
                return line, sheet.loc[line:, wanted].reset_index(drop=True)
    return None


def numbers(column: pd.Series) -> np.ndarray:
    """A text column as floats, NaN where it is empty. The whole column decides what a comma means."""
    text = column.mask(column.str.lower().isin(["", "na", "n/a", "nan", "null", "none", "#n/a"]), "nan")
    try:
        return text.to_numpy(dtype=float)
    except ValueError:
        text = text.str.normalize("NFKC").str.replace("[\\s'’]", "", regex=True).str.replace("−", "-")  # noqa: RUF001
    given, readings = text[text != "nan"], []
    for point, group in (".,", ",."):
        whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:{re.escape(group)}\d{{3}})+)"
        fits = given.str.fullmatch(rf"[-+]?(?=.*\d){whole}(?:{re.escape(point)}\d*)?(?:[eE][-+]?\d+)?")
        if fits.all():
            readings.append(text.str.replace(group, "").str.replace(point, ".").to_numpy(dtype=float))
    if readings and np.array_equal(readings[0], readings[-1], equal_nan=True):
        return readings[0]
    if readings:
        line = given.str.contains("[.,]").idxmax()
        raise InputError(
            f"line {line}: {column.name} {column[line]!r} may hold decimals or thousands; write plain numbers"
        )
    line = pd.to_numeric(given.str.replace(",", "."), errors="coerce").isna().idxmax()
    raise InputError(f"line {line}: {column.name} {column[line]!r} is not a number like the others")


def read_cohort(path: PathLike, required: Sequence[str], optional: Iterable[str] = ()) -> pd.DataFrame:
    """A table with a row a case. Our columns get their usual names, and exist even if empty."""
    table = read_table(path, lambda names: names >= set(required), f"the columns {', '.join(required)}")
    known = [*required, *optional]
    table = table.replace(r"^'(?=[-+=@])", "", regex=True)  # as `write_table` guards them
    table = table.rename(columns=lambda name: column_key(name) if column_key(name) in known else name)
    table = table.assign(**{name: "" for name in known if name not in table})
    table = table[~table.iloc[:, 0].str.startswith("#") | (table.iloc[:, 1:] != "").any(axis=1)]
    if table.empty:
        raise InputError(f"{path}: lists no image")
    if (table["image"] == "").any():
        raise InputError(f"{path}: line {(table['image'] == '').idxmax()} has no image")
    return table


def beside(table: PathLike, written: str) -> Path | None:
    """A path from a cell of a table: absolute or relative to the table, and from Windows or not."""
    return Path(table).parent / Path(written.strip('"').replace("\\", "/")).expanduser() if written else None


def write_table(path: PathLike, table: pd.DataFrame) -> None:
    """Write CSV in which no text can be taken for a formula."""

    def as_text(value: Any, guard: str = "'") -> Any:
        return guard + value if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value

    safe = table.copy()
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(lambda value, name=name: as_text(value, "./" if name in PATH_COLUMNS else "'"))
    with writing(path) as temporary:
        safe.rename(columns=as_text).to_csv(temporary, index=False, lineterminator="\n")
