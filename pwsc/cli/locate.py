"""`pwsc locate`."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial

import numpy as np
from attrs import evolve

from pwsc.cli.nearby import places_within
from pwsc.cli.options import Outputs, Search
from pwsc.cli.report import Report, aligned, check_outputs, deliver
from pwsc.cli.siting import Siting, siting_in
from pwsc.cli.solve import largest, result_report, solved, sweep_report
from pwsc.cli.terminal import working
from pwsc.core.block import BYTES_PER_ENTRY
from pwsc.core.memory import require_memory
from pwsc.core.point_system import PointSystem
from pwsc.core.problem import Problem
from pwsc.core.result import Result, figure
from pwsc.files.source import Layout, Source
from pwsc.files.spelling import folded
from pwsc.files.table_reader import read_table
from pwsc.problems import MaxCoverage, SetCover
from pwsc.problems.membership import with_equal_weights

_PROBED_SITES = 50
_COPIES_OF_THE_PAIRS = 3


def locate_file(
    file: str,
    k: int | range | None,
    radius: float | None,
    keep: Sequence[str],
    columns: dict[str, str],
    search: Search,
    outputs: Outputs,
    layout: Layout,
) -> None:
    if k is None and radius is None:
        raise ValueError("give -k for that many sites, --radius for the fewest that cover everyone, or both")
    check_outputs(outputs, file)
    with working("reading"):
        table = read_table(file, **layout)
        siting = siting_in(table, columns)
        kept = list(dict.fromkeys(_site_named(name, siting.nearest) for name in keep))
        problem = _problem(siting.nearest, largest(k), radius, kept)
    if isinstance(k, range):
        report = sweep_report(problem, k, search, table.source)
    else:
        report = _report(solved(problem, search), siting, radius, table.source)
    used = ", ".join(f"{role} = {table.names[column]}" for role, column in siting.roles.items())
    deliver(
        report._replace(lines=[("columns", used), *report.lines], notes=siting.notes + report.notes), outputs
    )


def _site_named(wanted: str, problem: Problem) -> str:
    texts = [str(name) for name in problem.model.sets.names]
    if wanted in texts:
        return wanted
    key = folded(wanted)
    found = [name for name in texts if key in (folded(name), folded(re.sub(r" \(row \d+\)$", "", name)))]
    if len(found) > 1:
        places = getattr(problem.system, "sites", None)
        where = [
            " at {:g}, {:g}".format(*places[texts.index(name)]) if places is not None else ""
            for name in found
        ]
        meanings = " or ".join(f"{name!r}{place}" for name, place in zip(found[:12], where, strict=False))
        raise ValueError(f"--keep {wanted!r} could mean {meanings}: give one in full")
    if not found:
        similar = " or ".join(map(repr, get_close_matches(wanted, texts) or texts[:3]))
        raise ValueError(f"--keep names the unknown site {wanted!r}; sites have names such as {similar}")
    return found[0]


def _problem(nearest: Problem, k: int | None, radius: float | None, kept: list[str]) -> Problem:
    if radius is None:
        return nearest.replace(k=k, forced=kept)
    model = nearest.model
    level = np.full(model.n_elements, np.nextafter(-radius, -np.inf))
    probe = model.rows.above(level, np.arange(0, model.n_sets, 1 + model.n_sets // _PROBED_SITES))
    size = _COPIES_OF_THE_PAIRS * BYTES_PER_ENTRY * len(probe.weights) / probe.n_rows * model.n_sets
    require_memory(size, "the list of pairs within the radius", "try a smaller radius, or fewer places")
    system = nearest.system
    reach = (
        places_within(system, radius)
        if isinstance(system, PointSystem)
        else with_equal_weights(system, 1.0, level)
    )
    reach.notes = system.notes
    if k is None:
        return SetCover(reach, forced=kept)
    return MaxCoverage(reach, k, forced=kept, element_weights=nearest.element_weights)


def _report(result: Result, siting: Siting, radius: float | None, source: Source) -> Report:
    """Whatever was optimised, each client is shown with its nearest open site."""
    served = siting.nearest.evaluate(result.names)
    if radius is not None:
        served = evolve(served, labels=np.where(served.values <= radius, served.labels, -1))
    weights, is_served = siting.nearest.weights, served.labels >= 0
    total, covered = weights.sum(), weights[is_served].sum()
    mean = np.dot(weights[is_served], served.values[is_served]) / covered if covered else np.nan
    farthest = served.values[is_served].max(initial=0.0)
    lines = [("distance", f"mean {mean:,.6g}{siting.unit}, farthest {farthest:,.6g}{siting.unit}")] * bool(
        covered
    )
    if radius is not None and total:
        share = f"{figure(covered)} of {figure(total)} ({covered / total:.1%})"
        lines.insert(0, ("covered", f"{share} within {radius:g}{siting.unit}"))
    sites = _site_table(result, served)
    report = result_report(result, source)
    return report._replace(
        lines=[line for line in report.lines if line[0] != "chosen"] + lines,
        table=aligned(sites),
        figures=report.figures
        | {
            "chosen": siting.rows_of(result.chosen),
            "covered": covered,
            "total_weight": total,
            "mean_distance": mean,
        }
        | {"sites": [dict(zip(sites, row, strict=True)) for row in zip(*sites.values(), strict=True)]},
        write=partial(siting.write, served),
        draw=partial(siting.draw, served),
    )


def _site_table(result: Result, served: Result) -> dict[str, list[object]]:
    table = served.per_set()[["load", "mean", "worst"]].set_axis(["serves", "mean", "farthest"], axis=1)
    if result.problem.k is not None:
        table["loss_if_closed"] = result.per_set()["drop_cost"].to_numpy()
    if result.problem.forced:
        table["kept"] = ["yes" if name in result.problem.forced else "" for name in result.names]
    columns: dict[str, list[object]] = (
        table.sort_values("serves", ascending=False, kind="stable").reset_index().to_dict("list")
    )
    return columns
