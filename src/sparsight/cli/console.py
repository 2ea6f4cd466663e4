"""Options and output that the commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sparsight.errors import InputError
from sparsight.progress import Progress, silent
from sparsight.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

    from sparsight.workflows.batch import Outcome
    from sparsight.workflows.comparing import Design

OutFile = Annotated[Path, typer.Option("--out", "-o", help="File to write.")]
OutFolder = Annotated[Path, typer.Option("--out", "-o", help="Folder to write into.")]
ModelFile = Annotated[Path, typer.Option("--model", help="A trained .sparsight file.")]
Preset = Annotated[str, typer.Option(help="'default', or 'paper' for the method as published.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a setting; 'settings' lists them.")
]
Methods = Annotated[str, typer.Option(help="Names, separated by commas.")]
Sweep = Annotated[str, typer.Option(metavar="NAME=VALUE,VALUE...", help="One setting, or the amount of training.")]
Repeats = Annotated[int, typer.Option(min=1, help="How many splits.")]
Seed = Annotated[int, typer.Option(min=0, help="Seeds every random choice.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]
Series = Annotated[str | None, typer.Option(help="Number or UID of the DICOM series, where there are several.")]


def new_app(help: str) -> typer.Typer:
    return typer.Typer(
        help=help, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )


def parsed(changes: list[str] | None) -> dict[str, str]:
    """``NAME=VALUE`` words as a dict."""
    for change in changes or []:
        if "=" not in change:
            raise InputError(f"--set takes NAME=VALUE, not {change!r}")
    return {name.strip().replace("-", "_"): value for name, _, value in (c.partition("=") for c in changes or [])}


def print_settings(title: str, settings: Settings) -> None:
    print(title)
    for name, declared in settings.declarations().items():
        choices = f" ({', '.join(declared.choices)})" if declared.choices else ""
        print(f"  {name} = {getattr(settings, name)} {declared.unit}".rstrip() + f"\n      {declared.help}{choices}")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal, and silence in a log."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import console, markup, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda fraction, message: bar.update(task, completed=fraction, description=markup.escape(message))


def note(text: object) -> None:
    print(f"note: {text}", file=sys.stderr)


def finish(outcome: "Outcome", out: Path) -> None:
    """Name each input that failed, and exit with 1 if any did."""
    if not outcome.table.empty:
        print(f"Wrote {len(outcome.table)} result{'s' * (len(outcome.table) != 1)} to {out}")
    for error in outcome.errors:
        print(f"error: {error}", file=sys.stderr)
    if outcome.errors:
        raise typer.Exit(1)


def design_of(methods: str, sweep: str, repeats: int, seed: int, preset: str, changes: list[str] | None) -> "Design":
    """The comparison that the options of a ``compare`` command ask for."""
    from sparsight.workflows.comparing import Design

    name, _, values = sweep.partition("=")
    if sweep and not values:
        raise InputError(f"--sweep takes NAME=VALUE,VALUE..., not {sweep!r}")
    return Design(
        listed(methods), name.replace("-", "_"), listed(values) or ("",), repeats, seed, preset, parsed(changes)
    )


def listed(words: str) -> tuple[str, ...]:
    """Words separated by commas."""
    return tuple(word.strip() for word in words.split(",")) if words.strip() else ()


def print_comparison(results: "pd.DataFrame", headline: str, out: Path) -> None:
    from sparsight.reports.comparison import summary

    print(summary(results, headline).to_string(index=False))
    print(f"Wrote results.csv and figures.html to {out}")
