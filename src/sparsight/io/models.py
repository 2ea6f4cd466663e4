"""Model files: one zip of JSON and plain arrays. Loading one runs no code."""

import dataclasses
import hashlib
import io
import json
import zipfile
from collections.abc import Iterable
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np

from sparsight.errors import InputError
from sparsight.io.files import PathLike, reading, writing

FORMAT_VERSION = 1
MOST_BYTES = 2**30
MOST_JSON_BYTES = 2**24
_INDEX = "model.json"


class Model(Protocol):
    """A dataclass of numbers, text, arrays, tuples, dicts, and the dataclasses that `parts` lists."""

    KIND: ClassVar[str]

    @staticmethod
    def parts() -> Iterable[type]: ...


Kind = TypeVar("Kind", bound=Model)


def save_model(path: PathLike, model: Model) -> None:
    """Write a model. The same model always gives the same bytes."""
    with writing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, content in _members(model).items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


def model_hash(model: Model) -> str:
    """A short name for exactly this model, which survives saving and loading."""
    digest = hashlib.sha256()
    for content in _members(model).values():
        digest.update(content)
    return "sha256:" + digest.hexdigest()[:12]


def model_kind(path: PathLike) -> str:
    """The `KIND` of the model in a file."""
    with reading(path, "a Sparsight model"), zipfile.ZipFile(path) as archive:
        return str(_index(archive)["kind"])


def load_model(path: PathLike, kind: type[Kind]) -> Kind:
    """Read a model, which must be of the class `kind`."""
    with reading(path, "a Sparsight model"), zipfile.ZipFile(path) as archive:
        index = _index(archive)
        if index["kind"] != kind.KIND:
            raise InputError(f"is a {index['kind']}, not a {kind.KIND}")
        model = _decoded(index["model"], archive, {part.__name__: part for part in (kind, *kind.parts())})
        if not isinstance(model, kind):
            raise InputError(f"holds no {kind.KIND}")
        return model


def _members(model: Model) -> dict[str, bytes]:
    arrays: dict[str, bytes] = {}
    index = {"format": FORMAT_VERSION, "kind": model.KIND, "model": _encoded(model, arrays)}
    return {_INDEX: json.dumps(index, indent=1).encode(), **arrays}


def _index(archive: zipfile.ZipFile) -> dict[str, Any]:
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > MOST_BYTES or archive.getinfo(_INDEX).file_size > MOST_JSON_BYTES:
        raise InputError("unpacks to more than a model can hold")
    index: dict[str, Any] = json.loads(archive.read(_INDEX))
    if index["format"] != FORMAT_VERSION:
        raise InputError(f"has format version {index['format']}: it needs a newer Sparsight")
    return index


def _encoded(value: Any, arrays: dict[str, bytes]) -> Any:
    if dataclasses.is_dataclass(value):
        fields = {field.name: _encoded(getattr(value, field.name), arrays) for field in dataclasses.fields(value)}
        return {"part": type(value).__name__, **fields}
    if isinstance(value, np.ndarray):
        name, buffer = f"{len(arrays)}.npy", io.BytesIO()
        np.save(buffer, np.ascontiguousarray(value), allow_pickle=False)
        arrays[name] = buffer.getvalue()
        return {"array": name}
    if isinstance(value, dict):
        return {"pairs": [[key, _encoded(each, arrays)] for key, each in value.items()]}
    if isinstance(value, tuple):
        return [_encoded(each, arrays) for each in value]
    return value


def _decoded(value: Any, archive: zipfile.ZipFile, parts: dict[str, type]) -> Any:
    match value:
        case {"part": name, **fields}:
            return parts[name](**{str(key): _decoded(each, archive, parts) for key, each in fields.items()})
        case {"array": name}:
            array = np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
            if not np.isfinite(array).all():
                raise InputError("holds numbers that are not finite")
            return array
        case {"pairs": pairs}:
            return {key: _decoded(each, archive, parts) for key, each in pairs}
        case list():
            return tuple(_decoded(each, archive, parts) for each in value)
    return value
