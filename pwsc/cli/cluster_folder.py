"""`pwsc cluster` on Parquet files, through Dask: this process holds only a sample of the rows."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pyarrow as pa

from pwsc.cli.cluster_methods import Outcome, Request
from pwsc.cli.cluster_report import Clustering, label_counts
from pwsc.cli.dataset import Dataset
from pwsc.cli.options import Outputs
from pwsc.cli.report import deliver
from pwsc.cli.terminal import working
from pwsc.core.arrays import Floats, Indices
from pwsc.core.memory import require_memory
from pwsc.files.output import written_whole
from pwsc.files.source import Source
from pwsc.files.table import Table
from pwsc.files.table_reader import parquet_files
from pwsc.files.table_writer import unused_name, write_table

_SAMPLE_ROWS = 20_000
_BYTES_PER_WRITTEN_CELL = 40
_SECONDS_TO_CONNECT = 10


def cluster_folder(folder: str, request: Request, outputs: Outputs, scheduler: str | None) -> None:
    if request.errors:
        raise ValueError("--method uncertain runs in memory, so it takes no --scheduler")
    if not find_spec("dask"):
        raise ValueError("clustering a Parquet folder needs Dask: install pwsc[dask]")
    import dask
    import dask.dataframe

    head, n_rows = _opening_rows(Source(folder), request.columns)
    names = [head.table.cells.column_names[column] for column in head.columns]
    with _client(scheduler):
        with working("clustering", request.search.time_limit) as progress:
            frame = dask.dataframe.read_parquet(Path(folder).resolve(), index=False)
            values = frame[names].astype("float64")
            blank_rows, sample = _survey(values, min(1.0, _SAMPLE_ROWS / n_rows))
            scaling = request.scaling(sample, names)
            model = request.estimator(n_rows - len(blank_rows), bool(scaling))
            began = perf_counter()
            model.fit(values.dropna(), progress=progress)
            labels = list(model.labels_.to_delayed())
            count = dask.delayed(partial(label_counts, n_clusters=len(model.cluster_centers_)))
            counts = np.sum(dask.compute(*map(count, labels)), axis=0)
        centre_rows = Outcome.of(request.method_name, model).centre_rows
        chosen = centre_rows + np.searchsorted(blank_rows - np.arange(len(blank_rows)), centre_rows, "right")
        clustering = Clustering(request.method_name, model, scaling, counts, chosen, perf_counter() - began)
        report = clustering.report(
            head,
            write=partial(
                _write, _labelled(frame, names, labels, len(blank_rows) > 0), head.table.source, n_rows
            ),
            draw=lambda ax: _draw_sample(clustering, sample, names, ax),
        )
        notes = [f"left out {len(blank_rows):,} of {n_rows:,} rows for a blank"] * (len(blank_rows) > 0)
        figures = report.figures | {"n_rows": n_rows, "n_left_out": len(blank_rows)}
        deliver(report._replace(figures=figures, notes=notes + report.notes), outputs)


def _client(scheduler: str | None) -> AbstractContextManager[Any]:
    if scheduler is None:
        return nullcontext()
    from distributed import Client

    client: AbstractContextManager[Any] = Client(scheduler, timeout=_SECONDS_TO_CONNECT)
    return client


def _opening_rows(source: Source, columns: list[str] | None) -> tuple[Dataset, int]:
    """The first rows decide which columns are used. Also returns how many rows there are in all."""
    if not source.is_parquet:
        raise ValueError("--scheduler goes with a Parquet file or a folder of them")
    with source.named_in_errors():
        files = parquet_files(source)
        if (n_rows := files.count_rows()) == 0:
            raise ValueError("it holds no rows in Parquet files")
    head = Dataset.of(Table(files.head(_SAMPLE_ROWS), source), columns, keep_partly_blank=True)
    return head._replace(rows=np.arange(len(head.table)), totals=np.zeros_like(head.totals)), n_rows


def _survey(values: Any, share: float) -> tuple[Indices, Floats]:
    """The numbers of the rows that have a blank, and a sample of the others."""
    import dask

    parts = dask.compute(*(dask.delayed(_survey_part)(part, share) for part in values.to_delayed()))
    lengths, blanks, samples = zip(*parts, strict=True)
    starts = np.cumsum([0, *lengths[:-1]])
    return np.concatenate([start + rows for start, rows in zip(starts, blanks, strict=True)]), np.vstack(
        samples
    )


def _survey_part(part: Any, share: float) -> tuple[int, Indices, Floats]:
    has_blank = part.isna().any(axis=1).to_numpy()
    return len(part), np.flatnonzero(has_blank), part[~has_blank].to_numpy()[:: round(1 / share)].copy()


def _labelled(frame: Any, names: list[str], labels: list[Any], has_blanks: bool) -> Any:
    import dask
    import dask.dataframe

    label = partial(_labelled_part, names, has_blanks)
    parts = map(dask.delayed(label), frame.to_delayed(), labels)
    return dask.dataframe.from_delayed(list(parts), meta=label(frame._meta, np.empty(0, np.int64)))


def _labelled_part(names: list[str], has_blanks: bool, part: Any, labels: Indices) -> Any:
    is_complete = part[names].astype("float64").notna().all(axis=1).to_numpy()
    cluster = np.full(len(part), -1)
    cluster[is_complete] = labels
    added = {"cluster": cluster} | ({"left_out": ~is_complete} if has_blanks else {})
    return part.assign(**{unused_name(name, list(part.columns)): column for name, column in added.items()})


def _write(labelled: Any, source: Source, n_rows: int, path: str) -> list[str]:
    """The workers write a folder of Parquet files. A single file has to pass through this process."""
    if Path(path).suffix.lower() in (".csv", ".tsv", ".xlsx"):
        size = _BYTES_PER_WRITTEN_CELL * n_rows * len(labelled.columns)
        require_memory(size, f"one file of {n_rows:,} rows", "give --out the name of a new folder")
        return write_table(
            path, Table(pa.Table.from_pandas(labelled.compute(), preserve_index=False), source), {}
        )
    with written_whole(path) as draft:
        labelled.to_parquet(draft, write_index=False)
    return []


def _draw_sample(clustering: Clustering, sample: Floats, names: list[str], ax: Any) -> None:
    import pandas as pd

    rows = pd.DataFrame(sample, columns=names)
    clustering.draw(rows, clustering.model.predict(rows), names, ax)
    ax.set_title(f"{ax.get_title()} in a sample of {len(rows):,} rows")
