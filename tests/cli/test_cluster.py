from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from pwsc.cli.scaling import drowning_column


@pytest.mark.parametrize("method", ["ball-cover", "kmedoids --outliers 3", "trimmed-kmeans --outliers 1.7%"])
def test_each_method_finds_the_blobs_and_keeps_the_rows(run, blobs, method):
    answer = run.json(f"cluster blobs.csv -k 3 --method {method} --out out.csv")
    written = pd.read_csv("out.csv", dtype={"id": str})
    pd.testing.assert_frame_equal(written.drop(columns="cluster"), blobs)
    assert adjusted_rand_score(blobs["label"], written["cluster"]) > 0.97
    assert answer["labels"] == written["cluster"].tolist()
    assert answer["columns"] == ["x", "y"]
    assert sorted(blobs["label"][answer["chosen"]]) == [0, 1, 2]
    assert (answer["gap"] is None) == (answer["bound"] is None) == method.startswith("trimmed")


def test_the_summary_says_what_was_used_and_a_picture_is_drawn(run, blobs):
    summary = run("cluster blobs.csv -k auto --plot p.png")
    assert "3 clusters" in summary
    assert "id (an id), label (a label)" in summary
    assert "gap" in summary
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_a_continental_export_on_standard_input_gives_the_same_answer(run, blobs):
    export = "Messung\r\n\r\n" + blobs.rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",")
    options = "-k 3 --columns x,y --method trimmed-kmeans"
    clean, saved = run.json(f"cluster blobs.csv {options}"), run.json(f"cluster - {options}", input=export)
    assert (saved["objective"], saved["labels"]) == (clean["objective"], clean["labels"])


def test_rows_with_a_blank_are_left_out_marked_and_counted(run, blobs):
    blobs.loc[[0, 5], "y"] = np.nan
    blobs.to_csv("gaps.csv", index=False)
    answer = run.json("cluster gaps.csv -k 3 --method kmedoids --outliers 3 --out out.csv")
    written = pd.read_csv("out.csv")
    assert written["left_out"].dropna().to_dict() == {0: "blank in y", 5: "blank in y"}
    assert (answer["n_left_out"], answer["n_outliers"], answer["labels"][5]) == (2, 3, -1)
    assert blobs.loc[answer["chosen"], ["x", "y"]].to_numpy().tolist() == answer["centers"]


def test_a_totals_row_is_not_clustered(run, blobs):
    totals = f"Total,{blobs['x'].sum()},{blobs['y'].sum()},\n"
    Path("summed.csv").write_text(blobs.assign(id=blobs.index).to_csv(index=False) + totals)
    answer = run.json("cluster summed.csv -k 3")
    assert answer["labels"] == [*run.json("cluster blobs.csv -k 3")["labels"], -1]
    assert any("totals" in note for note in answer["notes"])


def test_a_column_that_would_drown_the_others_is_scaled(run, blobs):
    blobs[:180].assign(x=blobs["x"] * 1e4).to_csv("wide.csv", index=False)
    line = "cluster wide.csv -k 3 --method trimmed-kmeans --outliers 0"
    assert "because x is" in run(line)
    assert adjusted_rand_score(blobs["label"][:180], run.json(line)["labels"]) == 1
    assert not run.json(line, "--no-scale")["scaled"]


def test_clusters_along_one_axis_are_not_scaled_into_each_other():
    points = np.random.default_rng(0).normal(size=(900, 2))
    points[:, 0] += 100 * (np.arange(900) % 3)
    assert drowning_column(points, ["x", "y"], 3) is None


def test_errors_select_the_uncertain_method_and_a_blank_is_unknown(run, blobs):
    frame = blobs[:180].assign(ex=0.3, ey=0.5)
    frame.loc[0, ["x", "y"]] = frame.loc[70, "y"] = np.nan
    frame.to_csv("errors.csv", index=False)
    answer = run.json("cluster errors.csv -k 3 --columns x,y --errors ex,ey --plot p.svg")
    assert (answer["method"], answer["labels"][0], answer["bound"]) == ("uncertain", -1, None)
    assert adjusted_rand_score(frame["label"][1:], answer["labels"][1:]) == 1
    frame.assign(ey=-1).to_csv("errors.csv", index=False)
    assert "column 'ey' holds '-1'" in run.error("cluster errors.csv -k 3 --columns x,y --errors ex,ey")


@pytest.fixture
def folder(blobs):
    blobs.loc[[2, 100], "x"] = np.nan
    Path("parts").mkdir()
    for number, start in enumerate(range(0, len(blobs), 50)):
        blobs[start : start + 50].to_parquet(f"parts/{number}.parquet", index=False)
    return blobs


def test_a_parquet_folder_is_labelled_part_by_part(run, folder):
    answer = run.json("cluster parts -k 3 --method kmedoids --outliers 3 --out labelled --plot p.png")
    written = pd.read_parquet("labelled")
    assert written["id"].tolist() == folder["id"].tolist()
    assert np.flatnonzero(written["left_out"]).tolist() == [2, 100]
    assert adjusted_rand_score(folder["label"].mask(folder["x"].isna(), -1), written["cluster"]) == 1
    assert folder.loc[answer["chosen"], ["x", "y"]].to_numpy().tolist() == answer["centers"]
    assert "never overwritten" in run.error("cluster parts -k 3 --out parts/labels.csv")


def test_a_parquet_folder_on_a_scheduler(run, folder):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1, processes=False, dashboard_address=None, protocol="tcp", host="127.0.0.1"
    ) as cluster:
        line = "cluster parts -k 3 --method trimmed-kmeans --outliers 3 --out out.csv --scheduler"
        answer = run.json(line, cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert sorted(answer["sizes"]) == [59, 59, 60]
    assert (pd.read_csv("out.csv")["cluster"] < 0).sum() == 5


def test_the_summary_says_when_it_shows_only_some_columns(run):
    pd.DataFrame(np.random.default_rng(0).random((20, 7)), columns=list("abcdefg")).to_csv("wide.csv")
    assert "first 6 columns" in run("cluster wide.csv -k 2 --method kmedoids")


def test_outliers_are_ranked_flagged_and_explained(run, blobs):
    blobs.loc[7, ["x", "y"]] = blobs.loc[8, "x"] = np.nan
    blobs.to_csv("gaps.csv", index=False)
    answer = run.json("outliers gaps.csv --outliers 3 --top 3 --out out.csv --plot p.png")
    written = pd.read_csv("out.csv")
    assert written.index[written["is_outlier"] == 1].tolist() == sorted(answer["outliers"]) == [180, 181, 182]
    assert written["outlier_score"].isna().tolist() == (written.index == 7).tolist()
    assert written["outlier_score"][180:].min() > written["outlier_score"][:180].max()
    assert [written["outside_on"][row][0] for row in (180, 182)] == ["x", "y"]
    assert "0180" in run("outliers gaps.csv --top 3")
