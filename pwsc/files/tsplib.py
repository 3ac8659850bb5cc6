"""TSPLIB coordinates as a p-median problem."""

import re
from collections.abc import Callable

import numpy as np

from pwsc import problems
from pwsc.core.arrays import AnyArray, Floats
from pwsc.core.memory import require_memory
from pwsc.core.problem import Problem
from pwsc.core.threads import parallel_map, slices
from pwsc.files.naming import named
from pwsc.files.number_stream import NumberStream, parse_numbers

TSPLIB_KEYWORD = re.compile(r"^\s*(NODE_COORD_SECTION|EDGE_WEIGHT_TYPE|DIMENSION\s*:)", re.MULTILINE)

_ROUNDINGS: dict[str, Callable[[Floats], Floats]] = {
    "floor": np.floor,
    "round": lambda distances: np.floor(distances + 0.5),
    "ceil": np.ceil,
}
_EUCLIDEAN_AXES = {"EUC_2D": 2, "CEIL_2D": 2, "ATT": 2, "EUC_3D": 3}
_CELLS_PER_CHUNK = 500_000
_LARGEST_EXACT_FLOAT32 = 2**24


def read_tsplib(text: str, k: int | None, distance: str) -> Problem:
    if distance != "exact" and distance not in _ROUNDINGS:
        raise ValueError(f"distance must be exact, {', '.join(_ROUNDINGS)}, not {distance!r}")
    ids, points = _coordinates(text)
    if k is None:
        raise ValueError("a TSPLIB file does not say how many medians to choose: give k (-k)")
    if distance == "exact":
        problem: Problem = problems.PMedian.from_points(points, k)
    else:
        problem = problems.PMedian(_rounded_distances(points, _ROUNDINGS[distance]).T, k)
    return named(problem, ids, ids)


def _coordinates(text: str) -> tuple[list[int], Floats]:
    head, section, body = text.partition("NODE_COORD_SECTION")
    fields = dict(re.findall(r"^\s*(\w+)[ \t]*:[ \t]*(\S+)", head, re.MULTILINE))
    kind = fields.get("EDGE_WEIGHT_TYPE", "EUC_2D")
    if kind not in _EUCLIDEAN_AXES:
        raise ValueError(f"its EDGE_WEIGHT_TYPE is {kind}; those read are {', '.join(_EUCLIDEAN_AXES)}")
    if not section or not fields.get("DIMENSION", "").isdecimal():
        raise ValueError("it is truncated or not TSPLIB: it needs a DIMENSION and a NODE_COORD_SECTION")
    n_nodes = int(fields["DIMENSION"])
    body = re.split(r"EOF|\b[A-Z_]+_SECTION", body.lstrip(" :"), maxsplit=1)[0]
    stream = NumberStream(parse_numbers(body, first_line=head.count("\n") + 1))
    nodes = stream.table(n_nodes, 1 + _EUCLIDEAN_AXES[kind], f"the {n_nodes:,} nodes of its DIMENSION")
    stream.finish()
    # TSPLIB defines an ATT distance as the root of a tenth of the squared one.
    return [int(node) for node in nodes[:, 0]], nodes[:, 1:] / (np.sqrt(10) if kind == "ATT" else 1.0)


def _rounded_distances(points: Floats, rounding: Callable[[Floats], Floats]) -> AnyArray:
    from scipy.spatial.distance import cdist

    n = len(points)
    longest = np.linalg.norm(np.ptp(points, axis=0))
    dtype = np.dtype(np.float32 if longest < _LARGEST_EXACT_FLOAT32 else np.float64)
    require_memory(
        dtype.itemsize * n**2,
        f"the table of rounded distances between {n:,} nodes",
        "exact distances need none",
    )
    distances = np.empty((n, n), dtype)

    def fill(rows: slice) -> None:
        distances[rows] = rounding(cdist(points[rows], points))

    parallel_map(fill, slices(n, 1 + _CELLS_PER_CHUNK // n))
    return distances
