"""Write a CSV file of four blobs among scattered outliers, to try `pwsc cluster FILE -k 4` on.

Usage: python make_noisy_blobs.py [blobs.csv]
"""

import sys

import numpy as np

CENTRES = [(3, 4), (5, 15), (14, 6), (16, 16)]
SPREADS = [0.7, 1.1, 1.3, 0.8]

rng = np.random.default_rng(0)
blobs = [rng.normal(centre, spread, (400, 2)) for centre, spread in zip(CENTRES, SPREADS, strict=True)]
points = rng.permutation(np.vstack([*blobs, rng.uniform(-3, 23, (200, 2))]))

path = sys.argv[1] if len(sys.argv) > 1 else "blobs.csv"
rows = np.column_stack([np.arange(1, len(points) + 1), points])
np.savetxt(path, rows, fmt=["%d", "%.4f", "%.4f"], delimiter=",", header="id,x,y", comments="")
print(f"wrote {len(points):,} points to {path}")
