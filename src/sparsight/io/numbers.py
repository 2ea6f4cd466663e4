"""Numbers as people and their spreadsheets write them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sparsight.errors import InputError

USUALLY_MISSING = ("", "NaN", "NA")
_MISSING = ("", "na", "n/a", "nan", "null", "none", "#n/a")


class NotNumbersError(InputError):
    """A column holds other text than numbers, however a comma is read."""


def are_plain(texts: Sequence[str]) -> bool:
    """Whether these are numbers as programs write them, which any parser takes."""
    given = [text for text in texts if text not in USUALLY_MISSING]
    return bool(given) and all(re.fullmatch(r"-?\d+(\.\d*)?([eE][-+]?\d+)?", text) for text in given)


def numbers(column: pd.Series) -> np.ndarray:
    """A text column as floats, NaN where it is empty. The whole column decides what a comma means."""
    if column.dtype == float:
        return column.to_numpy()
    return _distinct_numbers(column.drop_duplicates())[column.factorize()[0]]


def _distinct_numbers(column: pd.Series) -> np.ndarray:
    text = column.mask(column.str.lower().isin(_MISSING), "nan")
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
    raise NotNumbersError(f"line {line}: {column.name} {column[line]!r} is not a number like the others")
