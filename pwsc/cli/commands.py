"""The commands and their options."""

from typing import Any

import click

from pwsc import __version__
from pwsc.cli import options
from pwsc.cli.failure import OneLineErrors
from pwsc.cli.options import (
    AMOUNT,
    COUNT,
    COUNT_OR_AUTO,
    COUNT_OR_RANGE,
    NAMES,
    NOT_NEGATIVE,
    column,
    given,
    grouped,
)

_columns = click.option(
    "--columns", type=NAMES, help="The columns to use.  [default: all numbers but ids and labels]"
)

_problem_file = grouped(
    "reading",
    given,
    click.Option(
        ["--format"],
        type=click.Choice(["pmed", "scp", "rail", "ufl", "tsplib", "sets", "table"], case_sensitive=False),
        help="Needed only where more than one fits the file.",
    ),
    click.Option(
        ["--distance"],
        type=click.Choice(["exact", "floor", "round", "ceil"]),
        help="TSPLIB: how to round Euclidean distances.  [default: exact]",
    ),
)

_long_table = grouped(
    "columns",
    given,
    column("--set", "Table: the column of sets."),
    column("--element", "Table: the column of elements."),
    column("--weight", "Table: what the set gives the element."),
    column("--cost", "Table: what serving the element from the set costs."),
)


@click.group(
    cls=OneLineErrors, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="pwsc")
def pwsc() -> None:
    """Pick the best k sets from a weighted set system, with a bound on how far from optimal they are.

    A table may be CSV or other delimited text, xlsx or Parquet. The FILE "-" is standard input.
    """


@pwsc.command()
@options.file
@click.option(
    "-k",
    type=COUNT_OR_AUTO,
    metavar="N",
    required=True,
    help="How many clusters; ball-cover also takes auto.",
)
@click.option(
    "--method",
    type=click.Choice(["ball-cover", "kmedoids", "trimmed-kmeans", "uncertain"], case_sensitive=False),
    help="[default: ball-cover; with --errors, uncertain]",
)
@_columns
@click.option(
    "--errors", type=NAMES, help="uncertain: the standard deviations of --columns, in the same order."
)
@click.option("--outliers", type=AMOUNT, help="How many rows to leave out. ball-cover decides that itself.")
@click.option(
    "--metric", metavar="NAME", help="ball-cover, kmedoids: any of scikit-learn's.  [default: euclidean]"
)
@click.option(
    "--scale/--no-scale",
    default=None,
    help="Give the columns equal spread.  [default: if one drowns the rest]",
)
@click.option(
    "--certify/--no-certify", default=None, help="Compute a bound and a gap.  [default: if that is cheap]"
)
@click.option("--scheduler", metavar="ADDRESS", help="The Dask scheduler to run a Parquet folder on.")
@options.search
@options.outputs("the rows with a cluster column", "the clusters and outliers")
@options.layout
def cluster(file: str, outputs: options.Outputs, layout: Any, scheduler: str | None, **settings: Any) -> None:
    """Cluster the rows of a table, and set outliers aside.

    FILE may also be a folder of Parquet files, which is clustered with Dask and never loaded whole.
    """
    from pwsc.cli.cluster import cluster_file
    from pwsc.cli.cluster_methods import Request

    cluster_file(file, Request(**settings), layout, outputs, scheduler)


@pwsc.command()
@options.file
@_columns
@click.option(
    "--outliers", "--contamination", "amount", type=AMOUNT, help="How many rows to flag.  [default: 10%]"
)
@click.option(
    "--top", type=click.IntRange(0), metavar="N", default=10, help="How many rows to explain.  [default: 10]"
)
@click.option("--scale/--no-scale", default=True, help="Give the columns equal spread.  [default: scale]")
@grouped("seed", lambda seed: seed, options.SEED)
@options.outputs("the rows with their scores and flags", "the balls and outliers")
@options.layout
def outliers(**settings: Any) -> None:
    """Score each row as an outlier, and explain the worst."""
    from pwsc.cli.outliers import score_file

    score_file(**settings)


@pwsc.command()
@options.file
@click.argument("more_kept", nargs=-1, metavar="")
@click.option("-k", type=COUNT_OR_RANGE, help="How many sites, kept ones included. A range solves each.")
@click.option(
    "--radius",
    type=NOT_NEGATIVE,
    help="Cover the most within this many km, or this cost; without -k, cover all.",
)
@click.option("--keep", multiple=True, metavar="NAME...", help="Existing sites, which stay open.")
@grouped(
    "columns",
    given,
    column("--lat", "Places: latitude in degrees."),
    column("--lon", "Places: longitude in degrees."),
    column("--x", "Places on a plane: the first coordinate."),
    column("--y", "Places on a plane: the second coordinate."),
    column("--name", "Places: their names.  [default: the first text column]"),
    column("--site", "Travel costs: the site."),
    column("--client", "Travel costs: the client."),
    column("--cost", "Travel costs: the cost of that pair."),
    column("--weight", "Each place's or client's demand."),
)
@options.search
@options.outputs("each client's site", "the sites and their clients")
@options.layout
def locate(more_kept: tuple[str, ...], keep: tuple[str, ...], **settings: Any) -> None:
    """Choose sites from a list of places or a table of travel costs.

    The total weighted distance is least (p-median); with --radius, the weight covered is most.
    """
    if more_kept and not keep:
        raise click.UsageError(f"Got unexpected extra argument ({more_kept[0]})")
    from pwsc.cli.locate import locate_file

    locate_file(keep=keep + more_kept, **settings)


@pwsc.command()
@options.file
@click.option("-k", type=COUNT_OR_RANGE, help="How many sets to choose. A range solves each.")
@_problem_file
@_long_table
@options.search
@options.outputs("each element's set", "objective and bound against time, or against k")
@options.layout
def solve(**settings: Any) -> None:
    """Solve a benchmark file, a file with a set a line, or a long table.

    Sets without weights give max coverage with -k, and set cover without.
    """
    from pwsc.cli.solve import solve_file

    solve_file(**settings)


@pwsc.command()
@options.file
@click.option("-k", type=COUNT, help="How many sets to choose.")
@_problem_file
@_long_table
@click.option(
    "--solver", "--solvers", "solvers", type=NAMES, multiple=True, help="The solvers to run.  [default: all]"
)
@click.option(
    "--time-limit", type=NOT_NEGATIVE, metavar="SECONDS", default=5.0, help="For each solver.  [default: 5]"
)
@grouped("seed", lambda seed: seed, options.SEED)
@options.outputs("the table", "quality against time")
@options.layout
def compare(**settings: Any) -> None:
    """Run several solvers on one problem, side by side. FILE is as for solve."""
    from pwsc.cli.compare import compare_file

    compare_file(**settings)
