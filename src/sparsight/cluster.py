"""Running work as Dask tasks. Without a scheduler, the same calls use this machine's threads."""

import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from sparsight.errors import InputError
from sparsight.threads import Item, Result, alone, thread_count, thread_stream

CONNECT_SECONDS = 15
_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Send the scans, slides and tiles of the jobs inside to the Dask scheduler at `address`, if one is given."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("a scheduler needs the 'cluster' extra: pip install \".[cluster]\"") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there ({error})") from error
    token = _client.set(client)
    try:
        with client:
            yield
    finally:
        _client.reset(token)


def is_on_cluster() -> bool:
    return _client.get() is not None


def task_slots() -> int:
    """How many tasks run at once. A cluster's workers may still be starting."""
    return max(1, sum(_client.get().nthreads().values())) if is_on_cluster() else thread_count()


def task_stream(function: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    """As `thread_stream`, for a function that changes nothing in this process and can run twice."""
    return _remote_stream(_client.get(), function, items) if is_on_cluster() else thread_stream(function, items)


def _remote_stream(
    client: Any, function: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[Result, None, None]:
    import cloudpickle
    from distributed import KilledWorker

    # A task, unlike scattered data, is run again if its worker dies.
    shared = client.submit(pickle.loads, cloudpickle.dumps(function), pure=False)
    pending, ahead = deque[Any](), max(64, 8 * task_slots())
    try:
        for item in items:
            pending.append(client.submit(_run, shared, cloudpickle.dumps(item), pure=False))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except KilledWorker as error:
        raise InputError(f"one task has ended several workers, as too little memory would ({error})") from error
    finally:
        client.cancel([*pending, shared])


def _run(function: Callable[[Any], Result], item: bytes) -> Result:
    with alone():
        return function(pickle.loads(item))
