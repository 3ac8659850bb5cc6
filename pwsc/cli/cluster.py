"""`pwsc cluster` on a table that fits in memory."""

from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from pwsc import problems
from pwsc.cli.cluster_methods import Outcome, Request
from pwsc.cli.cluster_report import Clustering, label_counts
from pwsc.cli.dataset import Dataset
from pwsc.cli.options import Outputs
from pwsc.cli.report import check_outputs, deliver
from pwsc.cli.terminal import working
from pwsc.files.source import Layout
from pwsc.files.table import Table
from pwsc.files.table_reader import read_table
from pwsc.files.table_writer import write_table


def cluster_file(
    file: str, request: Request, layout: Layout, outputs: Outputs, scheduler: str | None
) -> None:
    request.check()
    check_outputs(outputs, file)
    if scheduler or (Path(file).is_dir() and request.method_name != "uncertain"):
        from pwsc.cli.cluster_folder import cluster_folder

        cluster_folder(file, request, outputs, scheduler)
        return
    with working("clustering", request.search.time_limit) as progress:
        table = read_table(file, **layout)
        data, X = _uncertain_input(table, request) if request.errors else _plain_input(table, request)
        scaling = request.scaling(data.values, data.names)
        model = request.estimator(len(data.rows), bool(scaling))
        began = perf_counter()
        model.fit(X, progress=progress)
    centre_rows = Outcome.of(request.method_name, model).centre_rows
    counts = label_counts(model.labels_, len(model.cluster_centers_))
    chosen = np.where(centre_rows >= 0, data.rows[centre_rows], -1)
    clustering = Clustering(request.method_name, model, scaling, counts, chosen, perf_counter() - began)
    labels = data.for_all_rows(model.labels_, -1)
    report = clustering.report(
        data,
        write=lambda path: write_table(path, table, {"cluster": labels, **data.marks()}),
        draw=partial(clustering.draw, X, model.labels_, data.names),
    )
    deliver(report._replace(figures=report.figures | {"labels": labels}), outputs)


def _plain_input(table: Table, request: Request) -> tuple[Dataset, Any]:
    data = Dataset.of(table, request.columns)
    return data, data.values


def _uncertain_input(table: Table, request: Request) -> tuple[Dataset, Any]:
    """A blank is an unknown value here, so only a row with nothing known is left out."""
    data = Dataset.of(table, request.columns, keep_partly_blank=True)
    error_columns = [table.find(name) for name in request.errors or ()]
    errors = table.matrix(error_columns)
    for row, position in np.argwhere(errors < 0)[:1].tolist():
        raise ValueError(f"{table.cell(row, error_columns[position])}, but an error cannot be negative")
    return data, problems.UncertainObjects.normal(data.values, errors[data.rows], columns=data.names)
