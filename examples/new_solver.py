"""Write a new solver: greedy on a random sample of the sets at each step."""

from dataclasses import dataclass

import numpy as np

import pwsc
from pwsc.problems import MaxCoverage


@dataclass(frozen=True)
class SampledGreedy(pwsc.Solver):
    sample_size: int = 50
    restarts: int = 20

    def declines(self, problem):
        model = problem.model
        obstacles = {
            "it needs an exact k": problem.k is None,
            "it needs a finite floor for every element": not np.isfinite(model.floor).all(),
            "it ignores budgets": problem.budget is not None,
            "it ignores outliers": model.outliers > 0,
            "it knows only the keep-highest penalty": model.disjoint or model.penalty is not None,
        }
        return [reason for reason, applies in obstacles.items() if applies]

    def solve(self, problem, run):
        for _ in range(self.restarts):
            run.offer(self.build(problem.model, run.rng))
            if run.should_stop():
                return

    def build(self, model, rng):
        chosen = model.forced
        while len(chosen) < model.max_sets:
            level = model.values(model.rows.rank(chosen, 1))
            sample = rng.permutation(np.setdiff1d(model.optional(), chosen))[: self.sample_size]
            gains = model.rows.gains(level, model.mass, sample) - model.cost[sample]
            chosen = np.append(chosen, sample[gains.argmax()])
        return chosen


problem = MaxCoverage(np.random.default_rng(0).random((200, 400)) < 0.02, k=10)
print(pwsc.compare(problem, [SampledGreedy(), "greedy", "local-search"]))
