"""`pwsc compare`."""

from functools import partial
from typing import Any

from attrs import evolve

from pwsc import plots
from pwsc.cli.options import Outputs
from pwsc.cli.report import Report, aligned, as_percent, check_outputs, deliver
from pwsc.cli.solve import write_columns
from pwsc.cli.terminal import working
from pwsc.comparison import Comparison, compare
from pwsc.core.errors import NoSolutionFoundError
from pwsc.files.formats import read_problem
from pwsc.files.source import Layout, Source


def compare_file(
    file: str,
    k: int | None,
    reading: dict[str, Any],
    columns: dict[str, str],
    solvers: tuple[list[str], ...],
    time_limit: float,
    seed: int,
    outputs: Outputs,
    layout: Layout,
) -> None:
    check_outputs(outputs, file)
    names = [name.strip() for listed in solvers for name in listed]
    with working("comparing"):
        problem = read_problem(file, k=k, columns=columns, **reading, **layout)
        comparison = compare(problem, names or None, time_limit, seed)
    deliver(_report(comparison, Source(file), time_limit), outputs)


def _report(comparison: Comparison, source: Source, time_limit: float) -> Report:
    """The leading figures are the best answer and the best bound, whichever solvers found them."""
    problem, rows = comparison.problem, [row.to_dict() for row in comparison.rows]
    results = [row.result for row in comparison.rows if row.result]
    if not results:
        reasons = "; ".join(f"{row.solver}: {row.reason}" for row in comparison.rows)
        raise NoSolutionFoundError(f"no solver found an answer ({reasons})")
    best = evolve(
        max(results, key=lambda result: problem.in_own_terms(result.objective)), bound=comparison.bound
    )
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    shown = columns | {
        "gap": list(map(as_percent, columns["gap"])),
        "seconds": [None if seconds is None else round(seconds, 3) for seconds in columns["seconds"]],
    }
    return Report(
        title=f"{source.name}: {problem!r}, at most {time_limit:g} s each",
        lines=[],
        table=aligned(shown, limit=None),
        figures=best.to_dict() | {"solvers": rows},
        notes=list(problem.system.notes),
        write=partial(write_columns, source=source, columns=columns),
        draw=lambda ax: plots.plot_comparison(comparison, ax=ax),
    )
