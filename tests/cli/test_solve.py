import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from pwsc.cli.commands import pwsc
from pwsc.cli.terminal import working
from pwsc.core.result import Progress
from pwsc.files.formats import FORMATS
from pwsc.solvers.catalogue import SOLVER_NAMES


@pytest.fixture
def files(run):
    Path("path.txt").write_text("5 4 2\n1 2 1\n2 3 2\n3 4 9\n4 5 3\n")
    Path("baskets.dat").write_text("1 2 3 4\n1 2 5\n3 4 6\n")
    Path("t.csv").write_text("x,y\n1.5,2\n3.5,4\n")


def test_json_holds_the_answer_and_its_proof(run, files):
    answer = run.json("solve path.txt --out out.csv --plot p.pdf")
    assert [answer[name] for name in ("objective", "bound", "gap", "status")] == [6, 6, 0, "optimal"]
    assert answer["names"][0] == answer["chosen"][0] + 1 == 2
    assert pd.read_csv("out.csv")["cost"].sum() == 6


def test_baskets_are_covered_whole_or_as_far_as_k_allows(run, files):
    assert run.json("solve baskets.dat")["names"] == [2, 3]
    assert run.json("solve baskets.dat -k 2 --solver greedy")["objective"] == 5
    assert run.json("solve - -k 2 --format sets --solver exhaustive", input="a b\nb c\nd\n")["objective"] == 3


def test_compare_sets_solvers_side_by_side(run, files):
    answer = run.json("compare baskets.dat -k 2 --solver greedy,exhaustive --plot p.png --out out.csv")
    assert (answer["objective"], answer["status"]) == (6, "optimal")
    assert [row["gap"] for row in answer["solvers"]] == [pytest.approx(1 / 6), 0]
    assert "16.667%" in run("compare baskets.dat -k 2 --solver greedy --solver exhaustive")


def test_names_cannot_send_control_codes_to_the_terminal(run):
    Path("t.csv").write_text("set,element\n\x1b]0;a\x07,x\n")
    assert not {"\x1b", "\x07"} & set(run("solve t.csv"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("solve missing.txt", "missing.txt: No such file"),
        ("solve path.txt -k 0", "at least 1"),
        ("solve path.txt -k 5-2", "range such as"),
        ("solve path.txt --solver best", "choose from auto"),
        ("solve path.txt --time-limit nan", "at least 0"),
        ("solve path.txt --format scp", "truncated"),
        ("solve path.txt --out path.txt", "never overwritten"),
        ("solve path.txt --out nowhere/out.csv", "does not exist"),
        ("solve path.txt --plot p.txt", ".png"),
        ("cluster t.csv", "Missing option '-k'"),
        ("cluster t.csv -k 3", "only 2 rows"),
        ("cluster t.csv -k 1 --columns x,z", "no column 'z'"),
        ("cluster t.csv -k 1 --outliers 5%", "goes with --method kmedoids"),
        ("cluster t.csv -k 1 --method uncertain", "--errors"),
        ("sort t.csv", "No such command"),
    ],
)
def test_a_mistake_gets_one_line_with_its_cause(run, files, line, cause):
    assert cause in run.error(line)


def test_the_help_lists_every_solver_and_format():
    options = {option.name: option for option in pwsc.commands["solve"].params}
    assert all(name in options["solver"].help for name in SOLVER_NAMES)
    assert tuple(options["format"].type.choices) == FORMATS


def test_a_terminal_shows_progress_and_is_told_once_of_compiling(capsys, monkeypatch):
    from numba.core.event import trigger_event

    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with working("solving", 10) as progress:
        for _ in range(2):
            with trigger_event("numba:compile"):
                progress(Progress(5.0, 100.0, 99.0))
    shown = capsys.readouterr()
    assert (shown.out, shown.err.count("compiling")) == ("", 1)
    assert "gap 1.000%" in shown.err


@pytest.mark.parametrize(
    ("arguments", "needless"),
    [
        (["--help"], {"numpy", "rich"}),
        (
            ["solve", "path.txt"],
            {"pandas", "sklearn", "ortools", "matplotlib", "duckdb", "pyarrow", "networkx"},
        ),
    ],
)
def test_a_command_imports_only_what_it_needs(files, arguments, needless):
    command = [sys.executable, "-X", "importtime", "-m", "pwsc", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in imports.splitlines()}
    assert "click" in loaded
    assert not loaded & needless


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_an_interrupt_ends_with_one_line(run):
    os.mkfifo("pipe")
    process = subprocess.Popen(
        [sys.executable, "-m", "pwsc", "solve", "pipe"], stderr=subprocess.PIPE, text=True
    )
    with open("pipe", "w"):  # Opening returns once the command is reading.
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1].strip(), process.returncode) == ("pwsc: error: interrupted", 130)
