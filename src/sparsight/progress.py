"""How long jobs report progress. A callback stops its job by raising."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the finished share of the job, from 0 to 1, and what is being done."""


def silent(fraction: float, message: str) -> None:
    """Report nothing."""


def stage(progress: Progress, start: float, stop: float) -> Progress:
    """The callback for a step that takes the job from `start` to `stop`."""
    return lambda fraction, message: progress(start + fraction * (stop - start), message)
