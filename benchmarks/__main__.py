"""Print the figures of docs/figures.md: python -m benchmarks DATA_FOLDER [SUITE[.PART] ...]

A suite is a module here with a `PARTS` dict of functions, each of which takes the data folder.
"""

import argparse
from importlib import import_module
from pathlib import Path

SUITES = (
    "ball_cover",
    "detection",
    "classic",
    "trimmed_kmeans",
    "uncertain",
    "speed",
    "scaling",
    "distributed",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets; see docs/figures.md")
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"default: {' '.join(SUITES)}")
    arguments = parser.parse_args()
    for request in arguments.suites:
        suite, _, part = request.partition(".")
        if suite not in SUITES:
            parser.error(f"there is no suite {suite!r}")
        parts = import_module(f"benchmarks.{suite}").PARTS
        if part and part not in parts:
            parser.error(f"{suite} has the parts {', '.join(parts)}")
        for name in [part] if part else parts:
            parts[name](arguments.data)


if __name__ == "__main__":
    main()
