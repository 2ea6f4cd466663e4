"""Running one job over many inputs, where one bad input does not stop the others."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from sparsight.cluster import is_on_cluster, task_slots, task_stream
from sparsight.errors import InputError, naming
from sparsight.io.files import PathLike, extension, stem
from sparsight.io.tables import TABLES, beside, read_cohort
from sparsight.progress import Progress
from sparsight.threads import Item, Result, collected


@dataclass(frozen=True)
class Input:
    """One image to work on.

    Attributes
    ----------
    given : str
        Its path as the user wrote it.
    row : mapping
        The other columns of its row, if it came from `line` of the cohort table `table`.
    name : str
        The name of its results, if that is not to come from its path.
    """

    given: str
    path: Path
    row: Mapping[str, str] = field(default_factory=dict)
    table: Path = Path()
    line: int = 0
    name: str = ""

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
    rows = read_cohort(table, required, optional).to_dict("index")
    return [
        Input(row["image"], beside(table, row.pop("image")) or Path(), row, Path(table), line)
        for line, row in rows.items()
    ]


def gather_inputs(paths: Iterable[PathLike], optional: Iterable[str] = ()) -> list[Input]:
    """The images among `paths`, and those that the cohort tables among them list."""
    inputs = []
    for path in paths:
        is_table = extension(path) in TABLES and not Path(path).is_dir()
        inputs += cohort_inputs(path, ["image"], optional) if is_table else [Input(str(path), Path(path))]
    return inputs


def result_names(inputs: Sequence[Input]) -> list[str]:
    """Each input's name without its extension. Equal names get their folders in front, or a number."""
    names = [Path(each.name).name or stem(each.path) for each in inputs]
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


def run_each(
    job: Callable[[Input, str], dict[str, Any]], inputs: Sequence[Input], progress: Progress, tiled: bool = False
) -> Outcome:
    """Call ``job(input, result_name)`` for its result columns. The cohort's own columns follow them."""

    def attempt(named: tuple[Input, str]) -> dict[str, Any] | InputError:
        each, name = named
        try:
            with naming(each.path):
                result = {"image": each.given, **job(each, name)}
        except InputError as error:
            return InputError(str(error))
        except (ArithmeticError, LookupError, MemoryError, OSError, ValueError) as error:
            return InputError(f"{each.path}: failed unexpectedly ({error!r})")
        return result | {column: value for column, value in each.row.items() if column not in result and value}

    if is_on_cluster():  # workers have working folders of their own
        inputs = [replace(each, path=each.path.absolute(), table=each.table.absolute()) for each in inputs]
    results = spread_over(attempt, list(zip(inputs, result_names(inputs), strict=True)), progress, "Working", tiled)
    errors = [result for result in results if isinstance(result, InputError)]
    return Outcome(pd.DataFrame([result for result in results if isinstance(result, dict)]), errors)


def spread_over(
    job: Callable[[Item], Result], items: Sequence[Item], progress: Progress, message: str, tiled: bool = False
) -> list[Result]:
    """Run a job on each of many scans or slides, a whole one to a task.

    With few, each in turn has all the threads or, if the job is `tiled`, all of a cluster.
    """
    if len(items) >= 2 * task_slots() or (is_on_cluster() and not tiled):
        return collected(task_stream(job, items), len(items), progress, message)
    return collected((job(item) for item in items), len(items), progress, message)
