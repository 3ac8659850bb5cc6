"""The location and covering benchmarks, against their published values."""

import csv
from itertools import groupby
from statistics import fmean, geometric_mean

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, milp

import pwsc
from benchmarks.harness import print_table, timed
from pwsc.files import read_problem
from pwsc.problems import MaxCoverage, PMedian, SetCover
from pwsc.solvers import BranchAndBound, CpSat

# Some published values are rounded to a few decimals.
SAME_VALUE = 1e-3
CP_SAT_INSTANCES = 10
HIGHS_INSTANCES = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13, 15, 16)
HIGHS_SECONDS = 60
TSPLIB_INSTANCES = ("fl1400", "d2103", "pcb3038", "fl3795", "rl5934")


def published(folder):
    with open(folder / "optima.csv", newline="") as file:
        return list(csv.DictReader(file))


def excess(result, row):
    """The percentage by which a cost is above the published one."""
    return 100 * (result.objective / float(row["value"]) - 1)


def matches(result, row):
    return abs(result.objective - float(row["value"])) <= SAME_VALUE


def warm_up(problem, solver=None):
    pwsc.compare(problem, [solver or "auto"], time_limit=0.5)


def pmed_problems(data):
    folder = data / "orlib-pmed"
    return [(read_problem(folder / f"{row['instance']}.txt", "pmed"), row) for row in published(folder)]


def pmed(data):
    problems = pmed_problems(data)

    def row_of(name, solver, instances):
        warm_up(instances[5][0], solver)
        results = [pwsc.solve(problem, solver) for problem, _ in instances]
        found = sum(matches(result, row) for result, (_, row) in zip(results, instances, strict=True))
        proved, seconds = sum(result.status == "optimal" for result in results), [r.seconds for r in results]
        return name, len(results), found, proved, sum(seconds), max(seconds)

    entrants = [
        ("default", None, problems),
        ("BranchAndBound", BranchAndBound(), problems),
        ("CpSat", CpSat(), problems[:CP_SAT_INSTANCES]),
    ]
    print_table(
        "OR-Library p-median, no time limit",
        ["solver", "instances", "at the optimum", "proved", "total s", "slowest s"],
        (row_of(*entrant) for entrant in entrants),
    )


def textbook_model(problem):
    """Arguments for `milp`: a binary per site, then a share per site and client."""
    n_sites, n_clients = problem.system.n_sets, problem.system.n_elements
    cost = np.concatenate([-problem.system.members(site)[1] for site in range(n_sites)])
    each_client_once = sparse.kron(np.ones((1, n_sites)), sparse.eye(n_clients))
    site_of_share = sparse.kron(sparse.eye(n_sites), np.ones((n_clients, 1)))
    is_site = np.arange(n_sites + len(cost)) < n_sites
    return {
        "c": np.concatenate([np.zeros(n_sites), cost]),
        "integrality": is_site,
        "bounds": (0, 1),
        "constraints": [
            LinearConstraint(sparse.hstack([sparse.csr_array((n_clients, n_sites)), each_client_once]), 1, 1),
            LinearConstraint(sparse.hstack([-site_of_share, sparse.eye(len(cost))]), ub=0),
            LinearConstraint(is_site.astype(float), problem.k, problem.k),
        ],
        "options": {"time_limit": HIGHS_SECONDS},
    }


def highs(data):
    problems, ratios = pmed_problems(data), []
    warm_up(problems[5][0], BranchAndBound())

    def row_of(problem, row):
        model = textbook_model(problem)
        theirs, their_seconds = timed(lambda: milp(**model))
        ours, our_seconds = timed(lambda: pwsc.solve(problem, BranchAndBound()), repeats=3)
        if not theirs.success:
            return row["instance"], "unfinished", our_seconds, "", ours.status, ""
        ratios.append(their_seconds / our_seconds)
        agree = round(theirs.fun) == ours.objective
        return row["instance"], their_seconds, our_seconds, ratios[-1], ours.status, agree

    print_table(
        "Proving a p-median optimum: scipy's milp (HiGHS, model building not timed) and BranchAndBound",
        ["instance", "HiGHS s", "pwsc s", "ratio", "status", "same cost"],
        (row_of(*problems[number - 1]) for number in HIGHS_INSTANCES),
    )
    print(f"\nGeometric mean ratio over {len(ratios)} instances: {geometric_mean(ratios):.0f}")


def print_families(title, rows, family_of, problem_of, time_limit):
    """Solve each row's problem with the default solver, and print a line per family and one for all."""
    everything = []

    def summary(name, solved):
        excesses = [excess(result, row) for result, row in solved]
        return (
            name,
            len(solved),
            sum(matches(result, row) for result, row in solved),
            sum(result.status == "optimal" for result, _ in solved),
            fmean(excesses),
            max(excesses),
            100 * fmean(result.gap for result, _ in solved),
            fmean(result.seconds for result, _ in solved),
        )

    def lines():
        for family, members in groupby(sorted(rows, key=family_of), family_of):
            problems = [(problem_of(row), row) for row in members]
            warm_up(problems[0][0])
            solved = [(pwsc.solve(problem, time_limit=time_limit), row) for problem, row in problems]
            everything.extend(solved)
            yield summary(family, solved)
        yield summary("all", everything)

    header = [
        "family",
        "instances",
        "at published",
        "proved",
        "mean excess %",
        "worst %",
        "mean gap %",
        "mean s",
    ]
    print_table(f"{title}, {time_limit} s each", header, lines())


def tsplib(data):
    folder = data / "tsplib"
    rows = [
        row for row in published(folder) if row["instance"] in TSPLIB_INSTANCES and "floor" in row["distance"]
    ]

    def problem_of(row):
        k = int(row["parameter"].removeprefix("p="))
        return read_problem(folder / f"{row['instance']}.tsp", k=k, distance="floor")

    title = "TSPLIB p-median, floored distances"
    print_families(title, rows, lambda row: row["instance"], problem_of, time_limit=10)


def ufl(data):
    folder = data / "ufl"
    print_families(
        "Facility location",
        published(folder),
        lambda row: row["instance"].partition("/")[0],
        lambda row: read_problem(folder / row["instance"], "ufl"),
        time_limit=2,
    )


def scp(data):
    folder = data / "orlib-scp"
    rows = [row for row in published(folder) if row["parameter"] == "weighted"]

    def family_of(row):
        name = row["instance"]
        return name[:4] if name[3].isdigit() else name.rstrip("0123456789")

    for format in ("scp", "rail"):
        print_families(
            f"Set cover, {format} files",
            [row for row in rows if row["instance"].startswith(format)],
            family_of,
            lambda row, format=format: read_problem(folder / f"{row['instance']}.txt", format),
            time_limit=5,
        )


def san_francisco(data):
    import pandas as pd

    folder = data / "real-world"
    trips = pd.read_csv(
        folder / "SF_network_distance_candidateStore_16_censusTract_205_new.csv",
        dtype={"DestinationName": str},
    )
    tracts = pd.read_csv(folder / "SF_demand_205_centroid_uniform_weight.csv", dtype={"NAME": str})
    cost = trips.pivot(index="DestinationName", columns="name", values="distance")
    people = tracts.set_index("NAME")["POP2000"]
    problems = {
        "p-median, weight POP2000": PMedian(cost, 4, element_weights=people),
        "max covering, weight POP2000": MaxCoverage.from_costs(cost, 5000, 4, element_weights=people),
        "set cover": SetCover.from_costs(cost, 5000),
    }

    def row_of(row):
        warm_up(problems[row["problem"]])
        result = pwsc.solve(problems[row["problem"]])
        values = (f"{float(value):,.2f}" for value in (row["value"], result.objective))
        return row["problem"], row["parameter"], *values, result.status, result.seconds

    print_table(
        "San Francisco, from two DataFrames whose rows are in different orders",
        ["problem", "settings", "published", "pwsc", "status", "s"],
        (row_of(row) for row in published(folder) if row["problem"] in problems),
    )


PARTS = {part.__name__: part for part in (pmed, highs, tsplib, ufl, scp, san_francisco)}
