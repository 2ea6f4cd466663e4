"""The one thread pool.

Kernels are serial and release the GIL. numba's own ``parallel=True`` is avoided because it can abort
the process while napari colours labels.
"""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from sparsight.progress import Progress, silent

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()
_blas = functools.cache(ThreadpoolController)


def thread_count() -> int:
    """``SPARSIGHT_THREADS`` where that is set, or else the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, int(os.environ.get("SPARSIGHT_THREADS") or cores or 1))


@contextmanager
def checking_in(heartbeat: Callable[[], None]) -> Iterator[None]:
    """Call `heartbeat` between the items of every stream in this thread, so that it can stop them by raising."""
    outer, _this_thread.heartbeat = getattr(_this_thread, "heartbeat", None), heartbeat
    try:
        yield
    finally:
        _this_thread.heartbeat = outer


@contextmanager
def alone() -> Iterator[None]:
    """Keep the work inside to this one thread, since something else has shared out the cores."""
    outer, _this_thread.in_pool = getattr(_this_thread, "in_pool", False), True
    try:
        with _blas().limit(limits=1, user_api="blas"):
            yield
    finally:
        _this_thread.in_pool = outer


def thread_stream(function: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    """Yield ``function(item)`` in order, working only a few items ahead. Nested calls run serially."""
    nested = getattr(_this_thread, "in_pool", False)
    with closing((function(item) for item in items) if nested else _pooled(function, items)) as results:
        for result in results:
            _check_in()
            yield result


def _check_in() -> None:
    if heartbeat := getattr(_this_thread, "heartbeat", None):
        heartbeat()


def _pooled(function: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    threads, abandoned = thread_count(), threading.Event()

    def stop_if_abandoned() -> None:
        if abandoned.is_set():
            raise CancelledError

    def join_pool() -> None:
        _this_thread.in_pool, _this_thread.heartbeat = True, stop_if_abandoned

    pool = ThreadPoolExecutor(threads, initializer=join_pool)
    pending: deque[Future[Result]] = deque()

    def next_result() -> Result:
        while not wait([pending[0]], timeout=0.2).done:
            _check_in()
        return pending.popleft().result()

    with _blas().limit(limits=1, user_api="blas"):
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * threads:
                    yield next_result()
            while pending:
                yield next_result()
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], progress: Progress = silent, message: str = ""
) -> list[Result]:
    """``[function(item) for item in items]`` on all cores, reporting after each item."""
    items = list(items)
    return collected(thread_stream(function, items), len(items), progress, message)


def collected(stream: Generator[Result, None, None], count: int, progress: Progress, message: str) -> list[Result]:
    """The `count` results of a stream, reporting after each."""
    results = []
    with closing(stream):
        progress(0, message)
        for result in stream:
            results.append(result)
            progress(len(results) / count, message)
    return results
