"""The order in time of a cohort's scans, from its ``date`` or ``timepoint`` column."""

import re

import numpy as np
import pandas as pd

from sparsight.names import class_key

_DAYS = {"d": 1, "w": 7, "m": 30.4, "y": 365}
_FIRST_WORDS = ("pre", "before", "baseline")


def timeline(table: pd.DataFrame) -> tuple[pd.Series, str]:
    """For each row with a patient and a time, its place on the axis and its label. Then anything to say of that."""
    given = table.reindex(columns=["patient", "date", "timepoint"]).fillna("").astype(str)
    given = given[given["patient"] != ""]
    column = "date" if (given["date"] != "").sum() >= (given["timepoint"] != "").sum() else "timepoint"
    texts = given.loc[given[column] != "", column]
    places, note = _days(texts) if column == "date" else (None, "")
    if places is None:
        order = list(dict.fromkeys(map(class_key, texts)))
        order = order if column == "date" else _in_order(order)
        places = texts.map(lambda text: order.index(class_key(text)))
    ticks = texts.str.removesuffix(" 00:00:00")  # as a spreadsheet's dates are read
    return pd.Series(list(zip(places, ticks, strict=True)), texts.index, object).reindex(table.index), note


def _days(texts: pd.Series) -> tuple[pd.Series | None, str]:
    """Dates as days, if the whole column can be read in only one way."""
    plain = texts.str.replace(r"[./]", "-", regex=True)
    formats = ("ISO8601", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%d-%b-%Y", "%d %B %Y", "%d %b %Y")
    readings = [pd.to_datetime(plain, format=each, errors="coerce", utc=True) for each in formats]
    whole = [each for each in readings if each.notna().all()]
    if whole and all((each == whole[0]).all() for each in whole):
        return (whole[0] - whole[0].min()).dt.total_seconds() / 86400, ""
    problem = "could have the day or the month first" if whole else "are not all of one form"
    return None, f"The dates {problem}, so scans stand in the table's order. Write dates as 2027-01-31."


def _in_order(names: list[str]) -> list[str]:
    """Before surgery first, then by number ("2 weeks" before "3 months"). Other words keep their order."""

    def key(name: str) -> tuple[bool, float]:
        number, unit = (
            re.search(r"(?:(?<!\w)-)?\d+(?:\.\d+)?", name),
            re.search(r"(?<![a-z])([dwmy])(ay|eek|k|o|ear|r|\b|\d)", name),
        )
        days = float(number[0]) * (_DAYS[unit[1]] if unit else 1) if number else -np.inf
        return not name.startswith(_FIRST_WORDS), days

    return sorted(names, key=key)
