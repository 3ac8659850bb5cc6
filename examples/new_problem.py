"""Define a new problem in plain Python: which three weeks of a year hold most of a signal?"""

import numpy as np

import pwsc

WEEK = 7


class Weeks(pwsc.SetSystem):
    """A set for each run of seven days. Weeks may overlap, but a day counts once."""

    set_noun, element_noun = "week", "day"

    def __init__(self, signal):
        self.signal = signal
        self.n_elements, self.n_sets = len(signal), len(signal) - WEEK + 1
        self.set_names = [str(np.datetime64("2025-01-01") + day) for day in range(self.n_sets)]

    def members(self, index):
        days = np.arange(index, index + WEEK)
        return days, self.signal[days]


sales = np.random.default_rng(0).gamma(shape=2, scale=50, size=365).round()
problem = pwsc.Problem(Weeks(sales), k=3)
result = pwsc.solve(problem)
print(result, result.per_set(), sep="\n\n")

print("\nEvery option works on it too. With Christmas week fixed:")
print(pwsc.solve(problem.replace(forced=["2025-12-22"])))
