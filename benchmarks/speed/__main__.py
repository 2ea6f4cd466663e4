"""Time Sparsight beside its peers: ``python benchmarks/speed [PART...] --data DATA --peer COMMAND``.

Each part prints a Markdown table. The exit status is 1 if a target is missed.
"""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

from sparsight.threads import thread_count

PARTS = ("kernels", "commands", "readers", "interfaces", "scale")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all if none is named")
    parser.add_argument("--data", type=lambda path: Path(path).resolve(), required=True, help="the public data sets")
    parser.add_argument("--peer", help="a program with the commands ct train, ct segment and slide detect")
    options, missed = parser.parse_args(), False
    if "commands" in (options.parts or PARTS) and not options.peer:
        parser.error("the commands part needs --peer")
    for name in options.parts or PARTS:
        part = importlib.import_module(name)
        print(f"\n{name}, on {thread_count()} threads\n\n| {' | '.join(part.COLUMNS)} |\n{'|---' * len(part.COLUMNS)}|")
        with tempfile.TemporaryDirectory() as folder:
            os.environ["SPARSIGHT_CACHE"] = str(Path(folder, "cache"))
            for *cells, met in part.rows(options, Path(folder)):
                print(f"| {' | '.join(cells)}{'' if met else ', missed'} |", flush=True)
                missed |= not met
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
