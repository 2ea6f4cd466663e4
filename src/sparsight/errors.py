"""The errors that are shown to users as a plain message."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, layer or setting cannot be used. The message gives the cause."""


class InputWarning(UserWarning):
    """An input was used in a way that the user should hear of."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the name of a file or layer in front of any `InputError` that does not start with it."""
    try:
        yield
    except InputError as error:
        if not str(error).startswith(str(source)):
            error.args = (f"{source}: {error}",)
        raise
