"""The objective against k and against time."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pwsc.core.result import Result, figure, relative_gap
from pwsc.plots.canvas import axes_or_new, caption, colours, objective_name, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pwsc.comparison import Comparison
    from pwsc.sweeping import Sweep

_LINEAR_GAP_PERCENT = 0.1
_SHORTEST_SECONDS = 1e-5


def plot_sweep(sweep: Sweep, *, ax: Axes | None = None) -> Axes:
    """The objective against k, with the bound."""
    from matplotlib.ticker import MaxNLocator

    ax, name = axes_or_new(ax), objective_name(sweep.problem)
    objectives = [result.objective for result in sweep]
    bounds = np.array([result.bound for result in sweep], float)
    ax.plot(sweep.k, objectives, marker="o", label=name)
    if np.isfinite(bounds).any():
        ax.plot(sweep.k, bounds, linestyle="--", label="bound")
        ax.fill_between(sweep.k, objectives, bounds, alpha=0.15)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.legend(frameon=False)
    caption(ax, f"What each extra {sweep.problem.system.set_noun} buys", "k", name)
    return ax


def plot_progress(result: Result, *, ax: Axes | None = None) -> Axes:
    """The objective and the bound against time. The optimum lies between them."""
    if not result.history:
        raise ValueError("this result has no history: it was evaluated, not solved")
    ax, name = axes_or_new(ax), objective_name(result.problem)
    seconds, objectives, bounds = np.array(result.history, float).T
    for values, label, linestyle in ((objectives, name, "-"), (bounds, "bound", "--")):
        if np.isfinite(values).any():
            ax.step(
                seconds, values, where="post", linestyle=linestyle, marker="o", markevery=[-1], label=label
            )
    ax.set_xlim(left=0)
    _leave_off_early_bounds(ax, objectives, result)
    ax.legend(frameon=False)
    outcome = (
        "optimal"
        if result.status == "optimal"
        else "no bound"
        if result.gap is None
        else f"gap {result.gap:.3%}"
    )
    caption(ax, f"{result.solver}: {name} {figure(result.objective)}, {outcome}", "seconds", name)
    return ax


def plot_comparison(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """Each solver's gap to the best bound against time. A star ends a run that proved its answer optimal."""
    results = {row.solver: row.result for row in comparison.rows if row.result}
    if not results:
        raise ValueError("there is nothing to plot: no solver found an answer")
    best = max((result.objective for result in results.values()), key=comparison.problem.in_own_terms)
    target = best if comparison.bound is None else comparison.bound
    ax = axes_or_new(ax)
    for colour, result in zip(colours(range(len(results))), results.values(), strict=True):
        steps = [
            (max(moment.seconds, _SHORTEST_SECONDS), 100 * relative_gap(moment.objective, target))
            for moment in result.history
            if moment.objective is not None
        ]
        marker, size = ("*", 14) if result.status == "optimal" else ("o", 7)
        ax.step(
            *np.transpose(steps), where="post", color=colour, marker=marker, markersize=size, markevery=[-1]
        )
    ax.set_xscale("log")
    ax.set_yscale("symlog", linthresh=_LINEAR_GAP_PERCENT)
    ax.set_ylim(-_LINEAR_GAP_PERCENT / 5, max(ax.get_ylim()[1], _LINEAR_GAP_PERCENT) * 1.5)
    ax.yaxis.set_major_formatter("{x:g}%")
    for text in ax.legend(
        ax.lines[-len(results) :], list(map(shortened, results)), frameon=False
    ).get_texts():
        text.set_parse_math(False)
    gap = f"gap to the best {'answer' if comparison.bound is None else 'bound'}"
    caption(ax, "Quality against time (a star is a proof)", "seconds", gap)
    return ax


def _leave_off_early_bounds(ax: Axes, objectives: np.ndarray, result: Result) -> None:
    """The first bounds are so weak that they would flatten the rest of the picture."""
    shown = [*objectives[np.isfinite(objectives)], *([] if result.bound is None else [result.bound])]
    margin = max(np.ptp(shown), 1e-3 * abs(result.objective))
    if margin > 0:
        bottom, top = ax.get_ylim()
        ax.set_ylim(max(bottom, min(shown) - margin), min(top, max(shown) + margin))
