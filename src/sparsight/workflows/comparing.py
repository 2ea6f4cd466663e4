"""Comparisons of methods over repeated splits and one swept setting, which can be stopped and resumed."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from sparsight.errors import InputError
from sparsight.io.files import PathLike, reading, writing
from sparsight.io.models import Model, save_model
from sparsight.io.tables import write_table
from sparsight.progress import Progress, stage
from sparsight.reports.comparison import write_comparison
from sparsight.settings import Settings


@dataclass(frozen=True)
class Run:
    """One method on one split. `size` is how many labelled examples it gets."""

    method: str
    value: str
    repeat: int
    seed: int
    size: int
    settings: Settings


@dataclass(frozen=True)
class Design:
    """What to compare.

    Attributes
    ----------
    sweep, values
        One setting, and the values that it takes in turn. It may be the amount of training.
    changes
        Other settings. Each goes to those of the methods that have it.
    """

    methods: Sequence[str]
    sweep: str = ""
    values: Sequence[str] = ("",)
    repeats: int = 3
    seed: int = 0
    preset: str = "default"
    changes: Mapping[str, Any] = field(default_factory=dict)

    def runs(self, settings_for: Callable[..., Settings], size_name: str, size: int) -> list[Run]:
        """Every run, with its settings checked before the first one starts."""
        known = {method: settings_for(method).declarations() for method in self.methods}
        for name in filter(None, [*self.changes, self.sweep]):
            if name != size_name and not any(name in each for each in known.values()):
                raise InputError(f"none of {', '.join(self.methods)} has the setting {name!r}")
        runs = []
        for repeat in range(self.repeats):
            for value in map(str, self.values):
                if self.sweep == size_name and not value.isdigit():
                    raise InputError(f"{size_name} must be a whole number, not {value!r}")
                changes = {"seed": self.seed + repeat, **self.changes, self.sweep: value}
                changes |= {"choose_rho": False} if "rho" in changes else {}
                for method in self.methods:
                    own = settings_for(method, self.preset, {k: v for k, v in changes.items() if k in known[method]})
                    runs.append(
                        Run(method, value, repeat, self.seed, int(value) if self.sweep == size_name else size, own)
                    )
        return runs


def score_rows(case: str, name: str = "", **scores: float) -> list[dict[str, Any]]:
    """Tidy rows for the scores of one case and class."""
    return [{"case": case, "class": name, "metric": metric, "score": float(score)} for metric, score in scores.items()]


def model_megabytes(model: Model) -> float:
    with tempfile.TemporaryDirectory() as folder:
        save_model(Path(folder, "model"), model)
        return Path(folder, "model").stat().st_size / 1e6


def stamps(paths: Iterable[Path | None]) -> list[Any]:
    """Changes when any of the files does, so that finished runs on other data are not reused."""
    files = [file for path in paths if path for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()]


def run_comparison(
    runs: Sequence[Run],
    perform: Callable[[Run, Progress], dict[str, Any]],
    out: PathLike,
    *,
    data: object,
    sweep: str,
    headline: str,
    description: str,
    progress: Progress,
) -> pd.DataFrame:
    """Perform the runs that `out` does not hold yet, and write ``results.csv`` and ``figures.html`` there.

    `perform` returns its tidy ``rows``, and may return ``codes``. `data` stands for the cohort.
    """
    tables, codes = [], dict[str, Any]()
    for done, run in enumerate(runs):
        key = repr((data, run.method, run.repeat, run.seed, run.size, run.settings))
        path = Path(out, "runs", f"{run.method}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.json")
        if not path.exists():
            record = perform(run, stage(progress, done / len(runs), (done + 1) / len(runs)))
            with writing(path) as temporary:
                temporary.write_text(json.dumps(record))
        with reading(path, "a finished run"):
            record = json.loads(path.read_text())
        facts = {"method": run.method, "setting": sweep, "value": run.value, "repeat": run.repeat}
        tables.append(pd.DataFrame([facts | row for row in record["rows"]]))
        if record.get("codes"):
            codes.setdefault(run.method, record["codes"])
    results = pd.concat(tables, ignore_index=True).dropna(subset="score")
    write_table(Path(out, "results.csv"), results)
    write_comparison(Path(out, "figures.html"), results, headline, description, codes)
    return results
