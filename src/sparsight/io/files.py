"""What every reader and writer does with a path."""

import hashlib
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sparsight.errors import InputError, naming

PathLike = str | os.PathLike[str]

_DOUBLE_EXTENSIONS = (".nii.gz", ".seg.nrrd", ".ome.tif", ".ome.tiff", ".geojson.gz", ".json.gz")


def extension(path: PathLike) -> str:
    """The lower-case extension, in two parts where the format has two."""
    name = Path(path).name.lower()
    return next((double for double in _DOUBLE_EXTENSIONS if name.endswith(double)), Path(name).suffix)


def stem(path: PathLike) -> str:
    """A file's name without its extension, or a folder's whole name."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (resolving would rename a link)
    return path.name if path.is_dir() else path.name[: len(path.name) - len(extension(path))]


def refuse_to_replace(out: PathLike, inputs: Iterable[PathLike]) -> None:
    """Stop a job whose output would overwrite one of its own inputs."""
    if Path(out).exists() and any(Path(each).exists() and Path(each).samefile(out) for each in inputs):
        raise InputError(f"{out}: is one of the inputs; give the result another name")


def claim(path: Path, *marks: object) -> None:
    """Reserve a result's name for one input, so that a namesake in a later run cannot replace it.

    The input is known again by any of its `marks`, such as its path or its content.
    """
    owner = {hashlib.sha256(repr(mark).encode()).hexdigest() for mark in marks if mark}
    record = path.with_name(f".{path.name}.source")
    if path.exists() and not (record.exists() and owner & {*record.read_text().split()}):
        raise InputError(f"{path} is not this slide's own earlier result: move it, or choose another folder")
    with writing(record, durable=False) as temporary:
        temporary.write_text("\n".join(sorted(owner)))


@contextmanager
def reading(path: PathLike, format_name: str) -> Iterator[None]:
    """Turn a failure to parse `path` into an `InputError` that names it."""
    with naming(path):
        if not Path(path).exists():
            raise InputError("there is no such file or folder")
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # given damaged bytes, parsers raise anything from KeyError to zlib.error
            raise InputError(f"cannot be read as {format_name} ({error or type(error).__name__})") from error


@contextmanager
def writing(path: PathLike, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once it is whole and, if `durable`, on the disk."""
    path = Path(path)
    temporary = path.with_name(f".{secrets.token_hex(4)}.partial{extension(path)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            if durable:
                with temporary.open("rb+") as file:
                    os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error})") from error
