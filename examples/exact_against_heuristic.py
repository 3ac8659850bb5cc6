"""How much does a heuristic give away, and what does a proof cost? Compare solvers on a p-median problem."""

import numpy as np

import pwsc
from pwsc.problems import PMedian
from pwsc.solvers import BranchAndBound, CpSat, Exhaustive, Greedy, LocalSearch

towns = np.random.default_rng(0).uniform(0, 100, size=(70, 2))
problem = PMedian.from_points(towns, k=8)
solvers = [Greedy(), LocalSearch(), BranchAndBound(), CpSat(), CpSat(shrink=False), Exhaustive()]
comparison = pwsc.compare(problem, solvers)
print(comparison)
comparison.to_frame().to_csv("comparison.csv", index=False)
