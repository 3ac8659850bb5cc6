"""What the benchmarks share: timing, peak memory and tables."""

import json
import resource
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from time import perf_counter
from typing import Any


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """The output of `work`, and its median time in seconds."""
    times = []
    for _ in range(repeats):
        began = perf_counter()
        output = work()
        times.append(perf_counter() - began)
    return output, sorted(times)[repeats // 2]


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The JSON output of a module-level function, and the peak megabytes of the process that ran it."""
    program = (
        "from benchmarks.harness import _report; "
        f"from {function.__module__} import {function.__name__} as f; "
        f"_report(f(*{arguments!r}))"
    )
    finished = subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True, check=True)
    output, megabytes = json.loads(finished.stdout.splitlines()[-1])
    return output, megabytes


def _report(output: Any) -> None:
    # On Linux ru_maxrss starts from the parent's peak, while VmHWM is this program's own.
    if sys.platform == "linux":
        with open("/proc/self/status") as status:
            megabytes = next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1e3
    else:
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(json.dumps([output, megabytes]))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A Markdown table, printed row by row as the rows are computed."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row]
        print(f"| {' | '.join(cells)} |", flush=True)
