"""Tables as people save them from spreadsheets, and tables that are safe to open in one."""

import csv
import itertools
import zipfile
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sparsight.errors import InputError
from sparsight.io.files import PathLike, extension, reading, writing
from sparsight.io.limits import MOST_XML_BYTES, check_byte_count
from sparsight.io.numbers import USUALLY_MISSING, are_plain
from sparsight.names import class_key

TABLES = (".csv", ".tsv", ".txt", ".xlsx")
HEADER_WITHIN_ROWS = 30
PATH_COLUMNS = ("image", "labels", "mask", "cells", "regions")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

Choice = Callable[[str], bool]
"""Chooses columns by their `column_key`."""


class MissingColumnsError(InputError):
    """No row is the header that was asked for."""


class RaggedTableError(InputError):
    """Values cannot be matched to the names in the header."""


def column_key(name: object) -> str:
    """A column's name as we compare it, with µ written as u."""
    return class_key(str(name)).replace("\N{GREEK SMALL LETTER MU}", "u")


def read_table(
    path: PathLike,
    is_header: Callable[[set[str]], bool],
    needs: str,
    keep: Choice | None = None,
    numeric: Choice | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV or Excel as stripped text, indexed by line number, without its empty rows.

    Parameters
    ----------
    is_header
        Recognises the header by its `column_key` names. Rows above it are titles.
    needs
        Says which columns that takes, for the error message.
    keep
        The columns to read.
    numeric
        Columns that are meant for `numbers`. Plain ones may come as floats, which is many times faster.
    """
    with reading(path, "a table"):
        is_excel = extension(path) == ".xlsx"
        found = (
            _read_excel(Path(path), is_header, keep) if is_excel else _read_text(Path(path), is_header, keep, numeric)
        )
        if found is None:
            raise MissingColumnsError(f"needs {needs}")
        line, header, table = found
        names, filled, repeats = np.array([name.strip() for name in header], object), [], True
        for place, name in zip(table, names, strict=True):
            if table[place].dtype == float:
                filled.append(table[place].notna().to_numpy())
                repeats = False
                continue
            text = np.array([*map(str.strip, table[place].to_numpy(object, na_value=""))], object)
            table[place] = pd.Series(text, table.index, str)
            filled.append(text != "")
            repeats &= (text == name) | (not name)  # pasted tables repeat their header
        table = table.set_axis(np.arange(len(table)) + line + 2).set_axis(names.tolist(), axis=1)
        named = np.flatnonzero(names != "")
        if (stray := np.any(filled[named[-1] + 1 :], axis=0)).any():
            raise RaggedTableError(f"line {table.index[stray.argmax()]} has more values than the header has names")
        table = table.loc[np.any(filled, axis=0) & np.logical_not(repeats), names != ""]
        keys = table.columns.map(column_key)
        if keys.has_duplicates:
            raise InputError(f"has two columns named {keys[keys.duplicated()][0]!r}")
        return table


_Found = tuple[int, list[str], pd.DataFrame]
"""The header's line from 0, its names, and the rows below it."""


def _read_text(
    path: Path, is_header: Callable[[set[str]], bool], keep: Choice | None, numeric: Choice | None
) -> _Found | None:
    try:
        with path.open(encoding="utf-8-sig") as file:
            top = list(itertools.islice(file, HEADER_WITHIN_ROWS))
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text: save it as CSV UTF-8 or as .xlsx") from None
    for line, separator in itertools.product(range(len(top)), ",;\t|"):
        names, *rows = csv.reader(top[line:], delimiter=separator, skipinitialspace=True)
        if is_header(set(map(column_key, names))):
            break
    else:
        return None
    # A spare column catches values that an unquoted separator has pushed along.
    names += [""] * (max(map(len, [names, *rows])) + (keep is None) - len(names))
    kept = [place for place, name in enumerate(names) if keep is None or (name and keep(column_key(name)))]
    columns = [*itertools.zip_longest(names, *rows, fillvalue="")]
    floats = [
        place for place in kept if numeric and numeric(column_key(names[place])) and are_plain(columns[place][1:])
    ]
    read = partial(
        pd.read_csv,
        path,
        sep=separator,
        skiprows=line + 1,
        names=range(len(names)),
        usecols=kept if keep else None,
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    types = {place: float if place in floats else object for place in kept}
    try:
        table = read(dtype=types, na_values=dict.fromkeys(floats, USUALLY_MISSING))
    except ValueError:  # further down, one of them is written in another way
        table = read(dtype=object)
    return line, [names[place] for place in kept], table


def _read_excel(path: Path, is_header: Callable[[set[str]], bool], keep: Choice | None) -> _Found | None:
    with zipfile.ZipFile(path) as archive:
        check_byte_count(sum(member.file_size for member in archive.infolist()), MOST_XML_BYTES)
    for sheet in pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False).values():
        for line, row in enumerate(sheet.head(HEADER_WITHIN_ROWS).itertuples(index=False)):
            if is_header(set(map(column_key, row))):
                wanted = [bool(name) and (keep is None or keep(column_key(name))) for name in row]
                return line, [*itertools.compress(row, wanted)], sheet.loc[line + 1 :, wanted]
    return None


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
