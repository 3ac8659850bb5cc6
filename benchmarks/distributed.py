"""The estimators on a local Dask cluster whose workers together have less memory than the data takes."""

import tempfile
from time import perf_counter

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import in_fresh_process, print_table
from benchmarks.trimmed_kmeans import SHARE, K, blobs, planted_centres
from pwsc import estimators

N_ROWS, N_COLUMNS, ROWS_PER_PARTITION = 20_000_000, 16, 250_000
N_WORKERS, BYTES_PER_WORKER = 2, 1_000_000_000
SETTINGS = {"TrimmedKMeans": {"outliers": SHARE}, "KMedoids": {"outliers": SHARE}, "BallCoverClustering": {}}


def write_rows(folder, n_rows):
    centres = planted_centres(0, N_COLUMNS)
    partitions = [
        da.from_delayed(
            dask.delayed(blobs)(ROWS_PER_PARTITION, centres, seed), (ROWS_PER_PARTITION, N_COLUMNS), float
        )
        for seed in range(n_rows // ROWS_PER_PARTITION)
    ]
    da.to_npy_stack(folder, da.concatenate(partitions))


def fit_on_cluster(name, folder):
    """The seconds to fit and to label every row, the share left out, and the ARI on the first partition."""
    X = da.from_npy_stack(folder, mmap_mode=None)
    model = getattr(estimators, name)(K, random_state=0, **SETTINGS[name])
    with (
        LocalCluster(
            n_workers=N_WORKERS,
            threads_per_worker=1,
            memory_limit=BYTES_PER_WORKER,
            host="127.0.0.1",
            dashboard_address=None,
        ) as cluster,
        Client(cluster),
    ):
        model.fit(X.blocks[:4, :][::10])
        began = perf_counter()
        left_out = (model.fit(X).labels_ < 0).mean().compute()
        seconds = perf_counter() - began
        points, labels = dask.compute(X.blocks[0], model.labels_.blocks[0])
    truth = np.array(
        [((points - centre) ** 2).sum(axis=1) for centre in planted_centres(0, N_COLUMNS)]
    ).argmin(0)
    truth[: round(SHARE * len(truth))] = -1
    return seconds, f"{left_out:.3%}", adjusted_rand_score(truth, labels)


def larger_than_memory(_, n_rows=N_ROWS):
    with tempfile.TemporaryDirectory() as folder:
        write_rows(folder, n_rows)
        runs = ((name, *in_fresh_process(fit_on_cluster, name, folder)) for name in SETTINGS)
        print_table(
            f"{n_rows:,} x {N_COLUMNS} on disk ({n_rows * N_COLUMNS * 8 / 1e9:.2f} GB), k = {K}, "
            f"{N_WORKERS} workers of {BYTES_PER_WORKER / 1e9:g} GB",
            ["estimator", "seconds", "left out", "ARI", "peak MB of the driver"],
            ((name, *output, megabytes) for name, output, megabytes in runs),
        )


PARTS = {"larger_than_memory": larger_than_memory}
