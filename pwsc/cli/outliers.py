"""`pwsc outliers`."""

from time import perf_counter
from typing import Any

import numpy as np

from pwsc import plots
from pwsc.cli.dataset import Dataset
from pwsc.cli.options import Outputs
from pwsc.cli.report import Report, aligned, check_outputs, deliver
from pwsc.cli.terminal import working
from pwsc.core.arrays import Indices
from pwsc.estimators import BallCoverDetector
from pwsc.files.source import Layout
from pwsc.files.table_reader import read_table
from pwsc.files.table_writer import write_table

_LARGEST_SHARE = 0.5


def score_file(
    file: str,
    columns: list[str] | None,
    amount: float | None,
    top: int,
    scale: bool,
    seed: int,
    outputs: Outputs,
    layout: Layout,
) -> None:
    check_outputs(outputs, file)
    with working("scoring"):
        data = Dataset.of(read_table(file, **layout), columns, keep_partly_blank=True)
        model = BallCoverDetector(scale=scale, random_state=seed)
        if amount is not None:
            model.set_params(contamination=_share(amount, len(data.rows)))
        report = _report(data, model, top)
    deliver(report, outputs)


def _share(amount: float, n_rows: int) -> float:
    share = amount / n_rows if isinstance(amount, int) else amount
    if not 0 < share <= _LARGEST_SHARE:
        raise ValueError(f"--outliers must be more than none and at most half of the {n_rows:,} rows")
    return share


def _report(data: Dataset, model: Any, top: int) -> Report:
    """The score is the detector's, negated: here higher is stranger."""
    began = perf_counter()
    normality = model.fit(data.values).score_samples(data.values)
    seconds, flags = perf_counter() - began, normality < model.offset_
    ranked = np.argsort(normality, kind="stable")
    explained = _explanations(data, model, ranked[: max(top, int(flags.sum()), 1)])
    worst = {"row": (data.rows[ranked[:top]] + 1).tolist(), **_identifiers(data, ranked[:top])}
    worst |= {"score": (-normality[ranked[:top]]).tolist()} | {
        name: cells[:top] for name, cells in explained.items()
    }
    scores, all_flags = data.for_all_rows(-normality, np.nan), data.for_all_rows(flags.astype(int), None)

    def write(path: str) -> list[str]:
        added = {"outlier_score": scores, "is_outlier": all_flags}
        for name in ("nearest_ball", "outside_on"):
            added[name] = np.full(len(data.table), None)
            added[name][data.rows[ranked[: len(explained[name])]]] = explained[name]
        return write_table(path, data.table, added | data.marks())

    # The detector averages several covers, so it has no single objective to bound.
    figures: dict[str, Any] = {"objective": None, "bound": None, "gap": None, "status": "feasible"}
    figures |= {"chosen": data.rows[model.center_indices_], "seconds": seconds, "n_outliers": flags.sum()}
    figures |= {"threshold": -model.offset_, "outliers": data.rows[ranked[: flags.sum()]], "scores": scores}
    figures["top"] = [dict(zip(worst, row, strict=True)) for row in zip(*worst.values(), strict=True)]
    partly_blank = np.count_nonzero(data.blanks[data.rows].any(axis=1))
    return Report(
        title=f"{data.table.source.name}: {len(data.rows):,} rows scored, {seconds:.3g} s",
        lines=[
            *data.lines(),
            *([("scaled", "so that their units do not matter")] if model.scale else []),
            (
                "flagged",
                f"{flags.sum():,} ({flags.mean():.1%}), scoring above {-model.offset_:.4g}; see --outliers",
            ),
        ],
        table=aligned(worst, limit=None) if top else [],
        figures=figures | data.figures(),
        notes=data.notes()
        + [f"{partly_blank:,} row(s) with a blank were scored on their other columns"]
        * int(partly_blank > 0),
        write=write,
        draw=lambda ax: plots.plot_balls(model, data.values, columns=data.names, ax=ax),
    )


def _explanations(data: Dataset, model: Any, rows: Indices) -> dict[str, list[Any]]:
    explained = model.explain(data.values[rows])
    return {
        "nearest_ball": [f"around row {data.rows[centre] + 1}" for centre in explained["center"]],
        "radii_away": explained["distance"].round(2).tolist(),
        "outside_on": [", ".join(data.names[at] for at in positions) for positions in explained["columns"]],
    }


def _identifiers(data: Dataset, rows: Indices) -> dict[str, list[str]]:
    """The first column, if it is no measurement, is how a user knows a row."""
    return (
        {}
        if 0 in data.columns
        else {f"{data.table.names[0]} ": data.table.texts(0).take(data.rows[rows]).to_pylist()}
    )
