"""Clocks and gauges."""

import os
import subprocess
import sys
import time

SPARSIGHT = (sys.executable, "-m", "sparsight")

# A child's own peak: what the system reports to a parent includes the parent's memory at the fork.
_PEAK = """
import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
"""


def seconds(work, repeats=1):
    """The shortest of some runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def in_turns(*works, repeats=9):
    """The shortest time of each. Taking turns evens out the machine's drift, and a rest lets idle threads sleep."""
    rounds = [[time.sleep(0.25) or seconds(work) for work in works] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def command_seconds(*words, **environment):
    words, environment = [*map(str, words)], os.environ | {name: str(value) for name, value in environment.items()}
    return seconds(lambda: subprocess.run(words, check=True, capture_output=True, env=environment))


def seconds_and_gigabytes(*words, code="from sparsight.cli import main; main()"):
    """Of a command, or of other code, in a process of its own. Linux only."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", _PEAK + code, *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, int(done.stderr.split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def shown(time_s):
    gain, unit = next(each for each in ((1, "s"), (1e3, "ms"), (1e6, "µs")) if time_s * each[0] >= 1 or each[1] == "µs")
    return f"{time_s * gain:.3g} {unit}"


def race(work, peer_name, ours, theirs, target):
    """A row of the table."""
    return work, peer_name, shown(ours), shown(theirs), f"{theirs / ours:.1f}x", f"{target:g}x", theirs / ours >= target
