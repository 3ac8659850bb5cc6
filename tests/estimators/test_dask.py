import os
import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.metrics import adjusted_rand_score

from pwsc import estimators
from pwsc.estimators import TrimmedKMeans

K, N_ROWS = 5, 45_000
NAMES = ["TrimmedKMeans", "KMedoids", "BallCoverClustering"]


def estimator(name):
    settings = {} if name == "BallCoverClustering" else {"outliers": 0.05}
    return getattr(estimators, name)(K, random_state=0, **settings)


def blobs(is_sorted, n_rows=N_ROWS):
    rng = np.random.default_rng(0)
    truth = rng.choice(np.arange(-1, K), n_rows, p=[0.04, 0.4, 0.2, 0.15, 0.11, 0.1])
    truth = np.sort(truth) if is_sorted else truth
    points = 14.0 * np.eye(K)[truth] + rng.normal(size=(n_rows, K))
    points[truth < 0] = rng.uniform(-60, 60, ((truth < 0).sum(), K))
    return points


def cost(points, centres, labels):
    kept = labels >= 0
    return np.linalg.norm(points[kept] - centres[labels[kept]], axis=1).sum()


def assert_as_good_as_in_memory(model, name, points):
    in_memory, labels = estimator(name).fit(points), model.labels_.compute()
    expected = cost(points, in_memory.cluster_centers_, in_memory.labels_)
    assert adjusted_rand_score(in_memory.labels_, labels) > 0.97
    assert cost(points, model.cluster_centers_, labels) == pytest.approx(expected, rel=0.01)
    assert (labels < 0).sum() == (in_memory.labels_ < 0).sum()


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def on_cluster(client):
    with dask.config.set(scheduler=client), client.as_current():
        yield


@pytest.mark.usefixtures("on_cluster")
class TestOnACluster:
    @pytest.mark.parametrize("name", NAMES)
    def test_partitions_sorted_by_cluster_do_no_harm(self, name):
        points = blobs(is_sorted=True)
        model = estimator(name).fit(da.from_array(points, chunks=(10_000, 3)))
        assert_as_good_as_in_memory(model, name, points)

    @pytest.mark.parametrize(("name", "fatal_read"), list(zip(NAMES, [4, 4, 2], strict=True)))
    def test_the_fit_survives_a_killed_worker(self, name, fatal_read, tmp_path, client):
        def read(block, block_id=None):
            """In mid-fit, the worker that reads the last block dies, with all that it holds."""
            if block_id[0] == 2:
                n_reads = len(list(tmp_path.iterdir())) + 1
                (tmp_path / str(n_reads)).touch()
                if n_reads == fatal_read:
                    os._exit(1)
            return block

        client.wait_for_workers(2)
        workers, points = set(client.nthreads()), blobs(is_sorted=False)
        X = da.from_array(points, chunks=(N_ROWS // 3, K)).map_blocks(read, meta=points[:0])
        model = estimator(name).fit(X)
        assert workers - set(client.nthreads())
        assert_as_good_as_in_memory(model, name, points)


def test_a_frame_with_empty_partitions_and_weights_gives_the_in_memory_fit():
    frame = pd.DataFrame(blobs(True, 900), columns=list("abcde")).assign(weight=np.arange(900) % 3)
    lazy = dd.from_pandas(frame, npartitions=6).query("a < 9")
    frame, columns = frame.query("a < 9"), list("abcde")
    in_memory = TrimmedKMeans(4, scale=True).fit(frame[columns], sample_weight=frame["weight"])

    model = TrimmedKMeans(4, scale=True).fit(lazy[columns], sample_weight=lazy["weight"])

    assert 0 in model.labels_.chunks[0]
    assert model.feature_names_in_.tolist() == columns
    assert model.inertia_ == pytest.approx(in_memory.inertia_)
    assert (pickle.loads(pickle.dumps(model)).labels_.compute() == in_memory.labels_).all()
    assert (model.predict(lazy[columns]).compute() == in_memory.predict(frame[columns])).all()
    np.testing.assert_allclose(model.transform(lazy[columns]), in_memory.transform(frame[columns]))


def test_labels_line_up_with_the_parquet_files(tmp_path):
    frame = pd.DataFrame(blobs(False, 600), columns=list("abcde")).assign(name="row")
    dd.from_pandas(frame, npartitions=6).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    model = TrimmedKMeans(3).fit(lazy[["a", "b"]])
    assert (lazy.assign(cluster=model.labels_)["cluster"].compute() == model.labels_.compute()).all()


def test_the_driver_gets_a_small_share_of_the_rows(monkeypatch):
    fetched, compute = [], dask.compute

    def measured(*tasks):
        outputs = compute(*tasks)
        fetched.append(len(pickle.dumps(outputs)))
        return outputs

    monkeypatch.setattr(dask, "compute", measured)
    points = blobs(False, 500_000)
    TrimmedKMeans(K).fit(da.from_array(points, chunks=(100_000, K)))
    assert 0 < max(fetched) < points.nbytes / 10


@pytest.mark.parametrize(
    ("X", "weights", "cause"),
    [
        (np.where(np.arange(20).reshape(10, 2) == 15, np.nan, 1.0), None, "NaN.*row 7, column 1"),
        (np.full((10, 2), 1e200), None, "too large, in row 0"),
        (np.ones(10), None, "2 dimensions"),
        (np.ones((0, 2)), None, "empty"),
        (np.full((10, 2), "a"), None, "only numbers"),
        (np.ones((10, 2)), da.ones(9), "each of 10 rows"),
        (np.ones((10, 2)), -da.ones(10), "not negative"),
    ],
)
def test_bad_input_names_its_cause(X, weights, cause):
    with pytest.raises(ValueError, match=cause):
        TrimmedKMeans(1).fit(da.from_array(X, chunks=4), sample_weight=weights)
