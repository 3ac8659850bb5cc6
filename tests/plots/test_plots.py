import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.figure import Figure

import pwsc
from pwsc import plots
from pwsc.estimators import BallCoverClustering
from pwsc.problems import BallCover, PMedian, UncertainObjects

NOT_A_FORMULA = r"$\frac{ in US$"


@pytest.fixture
def ax():
    """Rendered afterwards, which fails if a user's text is read as a formula."""
    axes = Figure(figsize=(3, 2)).add_subplot()
    yield axes
    axes.figure.savefig(io.BytesIO(), format="raw")


def drawn(ax, kind):
    return [collection for collection in ax.collections if isinstance(collection, kind)]


def two_blobs(n_columns):
    points = np.random.default_rng(0).normal(size=(120, n_columns))
    points[60:, 0] += 30
    return points


@pytest.mark.parametrize("n_columns", [2, 5])
def test_each_outline_holds_the_members_of_its_ball(ax, n_columns):
    X = two_blobs(n_columns) * np.arange(1, n_columns + 1)
    model = BallCoverClustering(2, scale=True).fit(X)
    plots.plot_balls(model, X, ax=ax)
    [outlines], places = drawn(ax, EllipseCollection), np.asarray(ax.collections[1].get_offsets())
    labels = model.labels_[model.labels_ >= 0]
    turn = np.exp(-1j * np.radians(outlines.get_angles()))[labels]
    offsets = (places - outlines.get_offsets()[labels]) @ [1, 1j] * turn
    reach = np.hypot(
        offsets.real / outlines.get_widths()[labels], offsets.imag / outlines.get_heights()[labels]
    )
    assert 0.2 < reach.max() <= 0.5 + 1e-9


def test_a_ball_cover_result_in_one_dimension(ax):
    X = two_blobs(1)
    plots.plot_balls(pwsc.solve(BallCover(X, 2)), X, ax=ax)
    ends = sorted(segment[0, 0] for segment in drawn(ax, LineCollection)[0].get_segments())
    assert ends[0] < 0 < ends[1] < ends[2] < 30 < ends[3]


def test_a_wild_outlier_does_not_shrink_the_clusters_to_a_dot(ax):
    X = pd.DataFrame([*two_blobs(2), (1e12, 0), (np.nan, 0)], columns=[NOT_A_FORMULA, "y"])
    plots.plot_clusters(X, [0] * 60 + [1] * 60 + [-1, -1], ax=ax)
    assert ax.get_xlim()[1] < 50
    assert (ax.get_title(), ax.texts[0].get_text()) == ("2 clusters, 1 outlier", "1 beyond the frame")
    assert ax.get_xlabel() == NOT_A_FORMULA


def test_error_ellipses_span_one_standard_deviation(ax):
    plots.plot_uncertain(UncertainObjects.normal([[0, 0], [5, 5]], [[2, 1], [0.5, 3]]), ax=ax)
    [ellipses] = drawn(ax, EllipseCollection)
    np.testing.assert_allclose([ellipses.get_widths(), ellipses.get_heights()], [[4, 6], [2, 1]])
    np.testing.assert_allclose(ellipses.get_angles() % 180, [0, 90])


@pytest.fixture
def places():
    return pd.DataFrame(
        [(0, 179), (1, -179), (0, 100), (2, 101)], [NOT_A_FORMULA, "b", "c", "d"], dtype=float
    )


def test_clients_are_joined_to_their_sites_across_the_date_line(ax, places):
    plots.plot_sites(PMedian.from_points(places, 2, "haversine").evaluate([NOT_A_FORMULA, "c"]), ax=ax)
    spokes = np.array(drawn(ax, LineCollection)[0].get_segments())
    assert spokes[:, :, 0].tolist() == [[179, 179], [181, 179], [100, 100], [101, 100]]


def test_given_coordinates_are_matched_by_label(ax, places):
    plots.plot_sites(PMedian.from_points(places, 1).evaluate(["d"]), places[::-1], ax=ax)
    assert drawn(ax, LineCollection)[0].get_segments()[0].tolist() == [[0, 179], [2, 101]]


def test_loads_are_drawn_largest_first(ax, places):
    plots.plot_loads(PMedian.from_points(places, 2).evaluate([NOT_A_FORMULA, "c"]), ax=ax)
    assert [bar.get_width() for bar in ax.patches] == [3, 1]


@pytest.fixture
def problem():
    return PMedian([[0, 1, 10], [1, 0, 9], [10, 9, 0]], 2)


def test_objective_against_k(ax, problem):
    plots.plot_sweep(pwsc.sweep(problem, range(1, 4)), ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[1, 10], [2, 1], [3, 0]]


def test_objective_and_bound_meet_in_time(ax, problem):
    plots.plot_progress(pwsc.solve(problem), ax=ax)
    assert [line.get_ydata()[-1] for line in ax.lines] == [1, 1]


def test_quality_against_time_ends_at_each_solvers_gap(ax):
    problem = pwsc.problems.MaxCoverage([[1, 2, 3, 4], [1, 2, 5], [3, 4, 6]], 2)
    plots.plot_comparison(pwsc.compare(problem, ["greedy", "exhaustive"]), ax=ax)
    assert [line.get_ydata()[-1] for line in ax.lines] == pytest.approx([100 / 6, 0])
