"""Site stores in a made-up city: score today's plan, add to it, and see what each new store buys."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import pwsc
from pwsc.problems import MaxCoverage, PMedian, SetCover

rng = np.random.default_rng(0)
districts = [f"district {number}" for number in range(1, 121)]
lots = [f"lot {letter}" for letter in "ABCDEFGHIJKLMNOPQRST"]
kilometres = pd.DataFrame(cdist(rng.uniform(0, 12, (120, 2)), rng.uniform(0, 12, (20, 2))), districts, lots)
people = pd.Series(rng.integers(500, 8000, len(districts)), districts)
existing = ["lot A", "lot B"]

travel = PMedian(kilometres, k=2, element_weights=people)
print(f"Today the mean trip is {travel.evaluate(existing).objective / people.sum():.2f} km.\n")

expansion = travel.replace(k=5, forced=existing)
plan = pwsc.solve(expansion)
print(plan, plan.per_set().round(2), plan.per_element().head(3), sep="\n\n")

print("\nPerson-kilometres saved by each store, if they are built one at a time:")
print(pwsc.sweep(expansion, k=range(2, 8), nested=True))

nearby = pwsc.solve(MaxCoverage.from_costs(kilometres, radius=3, k=5, element_weights=people))
print(f"\nFive stores can bring {nearby.objective / people.sum():.0%} of the people within 3 km.")

everyone = pwsc.solve(SetCover.from_costs(kilometres, radius=5))
print(f"It takes {len(everyone.names)} stores to bring everyone within 5 km: {', '.join(everyone.names)}.")
