import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from pwsc.cli.commands import pwsc


class Shell:
    """Runs the command in this process."""

    def __call__(self, line, *more, input=None):
        finished = CliRunner().invoke(pwsc, [*line.split(), *more], input=input)
        assert finished.exit_code == 0, finished.stderr
        return finished.stdout

    def json(self, line, *more, input=None):
        return json.loads(self(line, *more, "--json", input=input), parse_constant=pytest.fail)

    def error(self, line, *more):
        finished = CliRunner().invoke(pwsc, [*line.split(), *more])
        assert finished.exit_code != 0
        assert finished.stdout == ""
        [message] = [line for line in finished.stderr.splitlines() if "compiling" not in line]
        assert message.startswith("pwsc: error: ")
        return message


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shell()


@pytest.fixture
def blobs(run):
    """Three blobs of 60 rows, then three wild rows, saved as blobs.csv."""
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], 60)
    points = np.array([(0, 0), (20, 0), (10, 20)])[labels] + rng.normal(size=(180, 2))
    frame = pd.DataFrame([*points.round(4), (90, 5), (-60, 70), (10, -80)], columns=["x", "y"])
    frame.insert(0, "id", [f"{row:04}" for row in range(len(frame))])
    frame["label"] = [*labels, -1, -1, -1]
    frame.to_csv("blobs.csv", index=False)
    return frame
