"""`pwsc solve`, and the solving and reporting that `pwsc locate` shares with it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from pwsc import plots
from pwsc.cli.options import Outputs, Search
from pwsc.cli.report import Report, aligned, as_percent, check_outputs, deliver
from pwsc.cli.terminal import working
from pwsc.core.problem import Problem
from pwsc.core.result import Result
from pwsc.files.formats import read_problem
from pwsc.files.source import Layout, Source
from pwsc.plots.canvas import objective_name
from pwsc.solving import solve
from pwsc.sweeping import sweep


def solve_file(
    file: str,
    k: int | range | None,
    reading: dict[str, Any],
    columns: dict[str, str],
    search: Search,
    outputs: Outputs,
    layout: Layout,
) -> None:
    check_outputs(outputs, file)
    with working("reading"):
        problem = read_problem(file, k=largest(k), columns=columns, **reading, **layout)
    source = Source(file)
    report = (
        sweep_report(problem, k, search, source)
        if isinstance(k, range)
        else result_report(solved(problem, search), source)
    )
    deliver(report, outputs)


def largest(k: int | range | None) -> int | None:
    return k[-1] if isinstance(k, range) else k


def solved(problem: Problem, search: Search) -> Result:
    with working("solving", search.time_limit) as progress:
        return solve(problem, search.solver, search.time_limit, search.seed, progress=progress)


def result_report(result: Result, source: Source) -> Report:
    def write(path: str) -> list[str]:
        model = result.problem.model
        value = "cost" if result.problem.system.is_cost else "weight"
        columns = {
            model.elements.noun: list(model.elements.names),
            model.sets.noun: per_element(result.names, result.labels),
            value: np.where(np.isfinite(result.values), result.values, np.nan),
        }
        return write_columns(path, source, columns)

    return Report(
        title=f"{source.name}: {result.problem!r}",
        lines=[line for line in result.summary() if line[0] != "note"],
        table=[],
        figures=result.to_dict(),
        notes=list(result.notes),
        write=write,
        draw=lambda ax: plots.plot_progress(result, ax=ax),
    )


def sweep_report(problem: Problem, k: range, search: Search, source: Source) -> Report:
    """The leading figures are those of the largest k."""
    with working("solving each k"):
        results = sweep(problem, k, solver=search.solver, time_limit=search.time_limit, seed=search.seed)
    frame = results.to_frame().reset_index()
    columns = {name: frame[name].tolist() for name in ("k", "objective", "gain", "bound", "gap", "status")}
    columns["chosen"] = ["; ".join(map(str, result.names)) for result in results]
    shown = {
        "k": columns["k"],
        objective_name(problem): columns["objective"],
        "gain": columns["gain"],
        "gap": [as_percent(result.gap) for result in results],
        "status": columns["status"],
        "added": [", ".join(map(str, names[:4])) + ", ..." * (len(names) > 4) for names in frame["added"]],
    }
    each = [{"k": size, **result.to_dict()} for size, result in zip(results.k, results, strict=True)]
    return Report(
        title=f"{source.name}: {problem!r}, and each k from {k[0]}",
        lines=[],
        table=aligned(shown, limit=None),
        figures=results[-1].to_dict() | {"sweep": each},
        notes=[*results[-1].notes, *(f"k={size}: {reason}" for size, reason in results.skipped.items())],
        write=partial(write_columns, source=source, columns=columns),
        draw=lambda ax: plots.plot_sweep(results, ax=ax),
    )


def per_element(names: Sequence[Any], labels: Any) -> list[Any]:
    """The name that each label stands for, and None for -1."""
    choices = [*names, None]
    return [choices[label] for label in labels.tolist()]


def write_columns(path: str, source: Source, columns: Mapping[str, Any], decimal: str = ".") -> list[str]:
    import pyarrow as pa

    from pwsc.files.table import Table
    from pwsc.files.table_writer import write_table

    return write_table(path, Table(pa.table({}), source, decimal), columns)
