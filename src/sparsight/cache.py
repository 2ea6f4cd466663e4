"""Arrays kept on disk by what they were computed from. The folder is safe to delete at any time."""

import hashlib
import itertools
import os
import zipfile
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
import platformdirs

from sparsight.errors import InputError
from sparsight.io.files import writing

DEFAULT_LIMIT_GB = 5.0

_RELEASE = version("napari-sparsight")
_writes = itertools.count()


def cache_folder() -> Path:
    return Path(os.environ.get("SPARSIGHT_CACHE") or platformdirs.user_cache_dir("sparsight"))


def cached(key: tuple[object, ...] | None, compute: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The arrays stored under `key`, computed if they are missing. With no key, nothing is stored."""
    if key is None:
        return compute()
    path = cache_folder() / f"{hashlib.sha256(repr((_RELEASE, key)).encode()).hexdigest()}.sparsight.npz"
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), path.open("rb") as file:
        arrays = dict(np.load(file))
        path.touch()
        return arrays
    arrays = compute()
    with suppress(InputError, OSError):  # a full or read-only disk costs time only
        with writing(path, durable=False) as temporary:
            np.savez(temporary, **arrays)  # type: ignore[arg-type]
        if next(_writes) % 100 == 0 or path.stat().st_size > 2**22:
            _trim()
    return arrays


def _trim() -> None:
    """Delete the least recently used entries beyond ``SPARSIGHT_CACHE_GB``."""
    room = 1e9 * float(os.environ.get("SPARSIGHT_CACHE_GB") or DEFAULT_LIMIT_GB)
    entries = [(path.stat(), path) for path in cache_folder().glob("*.sparsight.npz")]
    for facts, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        room -= facts.st_size
        if room < 0:
            path.unlink(missing_ok=True)
