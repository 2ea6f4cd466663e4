"""The optional ``deep`` extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from sparsight.errors import InputError


@contextmanager
def needs_deep_extra(what: str) -> Iterator[None]:
    """Say what to install if the imports inside fail."""
    try:
        import torch  # noqa: F401

        yield
    except ImportError as error:
        raise InputError(
            f"{what} needs the 'deep' extra ({error}): in Sparsight's folder, run pip install \".[deep]\""
        ) from error


def device() -> str:
    """A GPU where there is one."""
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
