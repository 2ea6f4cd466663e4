"""The ``sparsight`` command. Each command imports what it needs, so that ``--help`` is quick."""

import atexit
import gc
import io
import json
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from sparsight.cli import ct, slide
from sparsight.cli.console import Series, new_app, note, progress_bar
from sparsight.errors import InputError, InputWarning

app = new_app("Segment head CT and classify whole slides from a handful of labelled cases.")
app.add_typer(ct.app, name="ct")
app.add_typer(slide.app, name="slide")


@app.command()
def demo(
    headless: Annotated[bool, typer.Option("--headless", help="Write files and open no window.")] = False,
    out: Annotated[Path, typer.Option("--out", "-o", help="Folder for --headless.")] = Path("sparsight-demo"),
) -> None:
    """Run the jobs on generated samples, in napari or to files."""
    if not headless:
        from sparsight.plugin.demo import show_demo

        show_demo()
        return
    from sparsight.workflows.demo import run_demo

    with progress_bar() as progress:
        run_demo(out, progress)
    print(f"Wrote {out}")


@app.command()
def info(
    file: Path,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    series: Series = None,
) -> None:
    """Say what a file or DICOM folder holds."""
    from sparsight.workflows.info import describe

    facts = describe(file, series)
    print(json.dumps(facts) if as_json else "\n".join(f"{name}: {value}" for name, value in facts.items()))


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and show bad input as one message."""
    if arguments is None:  # a process of our own, whose imports the collector would go through again and again
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack a letter of a user's name
    try:
        with warnings.catch_warnings(action="default", category=InputWarning):
            warnings.showwarning = lambda message, *where: note(message)
            app(arguments, prog_name="sparsight")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
