"""Random instances are written in each format, read back, and scored against the numbers they came from."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pwsc
from pwsc.files import read_problem

seeded = settings(
    max_examples=20,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def wrapped(rng, header, numbers):
    breaks = rng.choice([" ", "  ", "\t", " \n ", "\r\n"], len(numbers))
    return f" {header} \n" + "".join(f"{number}{gap}" for number, gap in zip(numbers, breaks, strict=True))


def pmed(rng):
    n = int(rng.integers(3, 8))
    pairs = [(node, node + 1) for node in range(n - 1)] + rng.integers(n, size=(n, 2)).tolist()
    distance, numbers = np.full((n, n), np.inf), []
    for first, second in pairs:
        distance[first, second] = distance[second, first] = length = int(rng.integers(20))
        numbers += [first + 1, second + 1, length]
    np.fill_diagonal(distance, 0)
    for via in range(n):
        distance = np.minimum(distance, distance[:, [via]] + distance[[via]])
    return wrapped(rng, f"{n} {len(pairs)} 2", numbers), [1, n], distance[[0, n - 1]].min(axis=0).sum()


def covering(rng):
    holds = rng.random(rng.integers(2, 7, 2)) < 0.4
    holds[np.arange(len(holds)), rng.integers(2, size=len(holds))] = True
    return holds, rng.integers(10, 99, holds.shape[1])


def listed(flags):
    return [flags.sum(), *(np.flatnonzero(flags) + 1)]


def scp(rng):
    holds, costs = covering(rng)
    numbers = [*costs, *(number for row in holds for number in listed(row))]
    return wrapped(rng, "{} {}".format(*holds.shape), numbers), [1, 2], costs[:2].sum()


def rail(rng):
    holds, costs = covering(rng)
    numbers = [number for cost, rows in zip(costs, holds.T, strict=True) for number in (cost, *listed(rows))]
    return wrapped(rng, "{} {}".format(*holds.shape), numbers), [1, 2], costs[:2].sum()


def facilities(rng):
    cost = rng.integers(400, size=rng.integers(2, 7, 2)) / 4
    opening = rng.integers(50, size=len(cost))
    return cost, opening, opening[:2].sum() + cost[:2].min(axis=0).sum()


def orlib_ufl(rng):
    cost, opening, value = facilities(rng)
    capacity = rng.choice(["capacity", "5000"])
    numbers = [word for fixed in opening for word in (capacity, f"{fixed}.")]
    numbers += [number for client in cost.T for number in (7, *client)]
    return wrapped(rng, "{} {}".format(*cost.shape), numbers), [1, 2], value


def simple_ufl(rng):
    cost, opening, value = facilities(rng)
    numbers = [number for site, row in enumerate(cost) for number in (site + 1, opening[site], *row)]
    return "FILE: any 1.1\n" + wrapped(rng, "{} {} 0".format(*cost.shape), numbers), [1, 2], value


def tsplib_text(points, kind="EUC_2D"):
    nodes = "".join(f"{node} {x:.5e} {y}\n" for node, (x, y) in enumerate(points, 1))
    return f"NAME : t\nDIMENSION: {len(points)}\nEDGE_WEIGHT_TYPE : {kind}\nNODE_COORD_SECTION \n{nodes}"


def tsplib(rng):
    points = rng.integers(100, size=(rng.integers(2, 9), 2))
    return tsplib_text(points), [1, 2], np.linalg.norm(points[:, None] - points[:2], axis=2).min(axis=1).sum()


WRITERS = [
    (pmed, "pmed"),
    (scp, "scp"),
    (rail, "rail"),
    (orlib_ufl, "ufl"),
    (simple_ufl, "ufl"),
    (tsplib, "tsplib"),
]


@pytest.fixture
def read(tmp_path):
    def read_text(text, format=None, name="instance.txt", **options):
        (tmp_path / name).write_bytes(text.encode())
        k = options.pop("k", 2 if "NODE" in text or format == "tsplib" else None)
        return read_problem(tmp_path / name, format, k, **options)

    return read_text


@pytest.mark.parametrize(("write", "format"), WRITERS)
@seeded
@given(rng=generators, is_told=st.booleans())
def test_a_plan_scores_what_the_written_numbers_say(read, write, format, rng, is_told):
    text, plan, value = write(rng)
    result = read(text, format if is_told else None).evaluate(plan)
    assert (result.objective, result.status) == (pytest.approx(value), "feasible")


@pytest.mark.parametrize(("write", "format"), WRITERS)
@seeded
@given(rng=generators, is_told=st.booleans())
def test_a_truncated_file_is_refused(read, write, format, rng, is_told):
    text = write(rng)[0].rstrip()
    cut = text.rsplit(maxsplit=int(rng.integers(1, 5)))[0]
    with pytest.raises(ValueError, match="truncated"):
        read(cut, format if is_told else None)


@pytest.mark.parametrize(("write", "format"), WRITERS)
@seeded
@given(rng=generators, junk=st.sampled_from(["-1", "0", "1e18", "1e400", "2.5", "nan", "x", "1 1"]))
def test_a_damaged_file_gives_a_problem_or_a_value_error(read, write, format, rng, junk):
    words = write(rng)[0].split(" ")
    words[rng.integers(len(words))] = junk
    try:
        problem = read(" ".join(words), format)
    except ValueError as error:
        assert "instance.txt" in str(error) or isinstance(error, pwsc.TooLargeError)
    else:
        assert problem.model.n_sets < 20


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("pmed", "1000000000 1 1\n1 2 3"),
        ("pmed", "5 1000000000 1\n1 2 3"),
        ("scp", "1000000000 2\n1 1\n1 1"),
        ("scp", "2 1000000000\n1 1\n1 1"),
        ("rail", "1000000000 1\n1 1 1"),
        ("rail", "1 1000000000\n1 1 1"),
        ("ufl", "1000000000 1000000000\n1 1"),
        ("tsplib", "DIMENSION : 1000000000\nNODE_COORD_SECTION\n1 0 0"),
    ],
)
def test_a_header_that_claims_a_billion_rows_is_refused(read, format, text):
    with pytest.raises(ValueError, match="1,000,000,000"):
        read(text, format)


def test_a_word_among_the_numbers_is_named_with_its_line(read):
    with pytest.raises(ValueError, match="line 3 holds 'six'"):
        read("3 2 1\n1 2 5\n2 3 six\n", "pmed")


def test_a_disconnected_graph_needs_a_median_in_each_part(read):
    problem = read("4 2 1\n1 2 5\n3 4 6\n")
    assert problem.evaluate([1]).status == "infeasible"
    assert read("4 2 1\n1 2 5\n3 4 6\n", k=2).evaluate([1, 3]).objective == 11


def test_an_element_listed_twice_counts_once(read):
    assert read("2 2\n3 4\n2 1 1\n1 2\n", "scp").evaluate([1, 2]).objective == 7


@pytest.mark.parametrize(
    ("distance", "cost"), [("exact", 5 + 2**0.5 + 8**0.5), ("floor", 8), ("round", 9), ("ceil", 10)]
)
def test_tsplib_distances_are_rounded_as_asked(read, distance, cost):
    text = tsplib_text([(0, 0), (3, 4), (1, 1), (2, 2)]) + "EOF\n"
    assert read(text, k=1, distance=distance).evaluate([1]).objective == pytest.approx(cost)


def test_rounded_distances_that_cannot_fit_are_refused(read):
    with pytest.raises(pwsc.TooLargeError, match=r"4,000\.0 GB.*exact distances need none"):
        read("DIMENSION : 1000000\nNODE_COORD_SECTION\n" + "1 0 0\n" * 1_000_000, distance="floor")


def test_tsplib_coordinates_that_are_not_euclidean_are_refused(read):
    with pytest.raises(ValueError, match="GEO"):
        read(tsplib_text([(0, 0), (1, 1)], "GEO"))


@pytest.mark.parametrize("text", ["1 2 3 3\n\n# note\n3 4\n5\n", "a,b b,c,c\n\n\nc, d\ne,\n"])
def test_a_set_a_line_is_named_by_line_number(read, text):
    assert read(text, "sets", k=2).evaluate([1, 4]).objective == 4
    assert read(text, "sets").evaluate([1, 4]).status == "infeasible"
    assert read(text, "sets").evaluate([1, 4, 5]).objective == 3


def test_only_an_evident_format_is_guessed(read):
    assert read("1 2 3 4\n3 4\n").model.n_sets == 2
    for unclear in ("1 2\n3 4\n5 6\n", "a b\nc d\n"):
        with pytest.raises(ValueError, match="--format"):
            read(unclear)
    with pytest.raises(ValueError, match="as scp or as rail"):
        read("1 1\n1 1 1\n")


@pytest.mark.parametrize(
    ("header", "options", "value"),
    [
        ("Set,Element,Weight", {}, 5),
        ("site,client,cost", {}, 3),
        ("a,b,c", {"columns": {"set": "a", "element": "b", "cost": "c"}}, 3),
        ("set,element,weight", {"columns": {"weight": "3"}}, 5),
    ],
)
def test_a_long_table_holds_weights_or_costs(read, header, options, value):
    rows = "\n01,x,1\n01,y,2\n1,x,3\n1,x,3\n"
    assert read(header + rows, name="t.csv", k=2, **options).evaluate(["01", "1"]).objective == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,c\nn,x,1\n", "--set and --element"),
        ("set,element,km\nn,x,1\n", "whether km is a weight or a cost"),
        ("set,element,cost\nn,x,1\nn,x,2\n", "same pair data row 2"),
        ("set,element,weight\nn,x,-1\n", "negative"),
    ],
)
def test_an_unclear_long_table_gets_the_cause(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text, name="t.csv", k=1)


def test_baskets_saved_as_csv_keep_their_quoted_names(tmp_path):
    (tmp_path / "baskets.csv").write_text('"milk",bread\n"nuts, salted", milk,jam\nmilk,tea\nmilk\ntea,jam\n')
    problem = read_problem(tmp_path / "baskets.csv", "sets", k=1)
    assert list(problem.model.elements.names) == ["milk", "bread", "nuts, salted", "jam", "tea"]
    with pytest.raises(ValueError, match="--format sets"):
        read_problem(tmp_path / "baskets.csv", k=1)
