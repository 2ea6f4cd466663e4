"""The one thread pool.

Kernels are serial and release the GIL. numba's own ``parallel=True`` is avoided because it can abort
the process while napari colours labels.
"""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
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


def thread_stream(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield ``function(item)`` in order, working only a few items ahead. Nested calls run serially."""
    if getattr(_this_thread, "in_pool", False):
        yield from map(function, items)
        return
    threads = thread_count()
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_this_thread, "in_pool", True))
    pending: deque[Future[Result]] = deque()
    with _blas().limit(limits=1, user_api="blas"):
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], progress: Progress = silent, message: str = ""
) -> list[Result]:
    """``[function(item) for item in items]`` on all cores, reporting after each item."""
    items = list(items)
    results = []
    progress(0, message)
    for result in thread_stream(function, items):
        results.append(result)
        progress(len(results) / len(items), message)
    return results
