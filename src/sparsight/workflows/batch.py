"""Running one job over many inputs, where one bad input does not stop the others."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from sparsight.errors import InputError, naming
from sparsight.io.files import PathLike, extension, stem
from sparsight.io.tables import TABLES, beside, read_cohort
from sparsight.progress import Progress
from sparsight.threads import thread_count, thread_stream


@dataclass(frozen=True)
class Input:
    """One image to work on.

    Attributes
    ----------
    given : str
        Its path as the user wrote it.
    row : mapping
        The other columns of its row, if it came from the cohort table `table`.
    """

    given: str
    path: Path
    row: Mapping[str, str] = field(default_factory=dict)
    table: Path = Path()

    def file(self, column: str) -> Path | None:
        """The path in another column of the row, if there is one."""
        return beside(self.table, self.row.get(column, ""))


@dataclass(frozen=True)
class Outcome:
    """A row for each input that worked, and the error of each that did not."""

    table: pd.DataFrame
    errors: list[InputError]


def cohort_inputs(table: PathLike, required: Sequence[str], optional: Iterable[str]) -> list[Input]:
    """The rows of a cohort table."""
    rows = read_cohort(table, required, optional).to_dict("records")
    return [Input(row["image"], beside(table, row.pop("image")) or Path(), row, Path(table)) for row in rows]


def gather_inputs(paths: Iterable[PathLike], optional: Iterable[str] = ()) -> list[Input]:
    """The images among `paths`, and those that the cohort tables among them list."""
    inputs = []
    for path in paths:
        is_table = extension(path) in TABLES and not Path(path).is_dir()
        inputs += cohort_inputs(path, ["image"], optional) if is_table else [Input(str(path), Path(path))]
    return inputs


def result_names(inputs: Sequence[Input]) -> list[str]:
    """Each input's name without its extension. Equal names get their folders in front, or a number."""
    names = [stem(each.path) for each in inputs]
    folders = [each.path.absolute().parent.parts[1:] for each in inputs]
    for up in (1, 2, 3):
        homes = defaultdict(set)
        for name, folder in zip(names, folders, strict=True):
            homes[name.casefold()].add(folder)
        names = [
            f"{folder[-up]}_{name}" if len(homes[name.casefold()]) > 1 and len(folder) >= up else name
            for name, folder in zip(names, folders, strict=True)
        ]
    taken: set[str] = set()
    for index, name in enumerate(names):
        number = 1
        while names[index].casefold() in taken:
            number += 1
            names[index] = f"{name}_{number}"
        taken.add(names[index].casefold())
    return names


def run_each(job: Callable[[Input, str], dict[str, Any]], inputs: Sequence[Input], progress: Progress) -> Outcome:
    """Call ``job(input, result_name)`` for its result columns. The cohort's own columns follow them."""

    def attempt(named: tuple[Input, str]) -> dict[str, Any] | InputError:
        each, name = named
        try:
            with naming(each.path):
                result = {"image": each.given, **job(each, name)}
        except InputError as error:
            return error
        return result | {column: value for column, value in each.row.items() if column not in result and value}

    # Whole inputs to a thread waste least; with few inputs, each job uses the threads itself.
    spread: Any = thread_stream if len(inputs) >= 2 * thread_count() else map
    rows, errors = [], []
    progress(0, inputs[0].given if inputs else "")
    for done, result in enumerate(spread(attempt, zip(inputs, result_names(inputs), strict=True))):
        if isinstance(result, InputError):
            errors.append(result)
        else:
            rows.append(result)
        progress((done + 1) / len(inputs), inputs[done].given)
    return Outcome(pd.DataFrame(rows), errors)
