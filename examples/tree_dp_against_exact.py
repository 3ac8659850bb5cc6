"""What does the tree DP give away? Nothing on clusters that lie apart, and a little on clusters that touch.

Writes tree_dp_against_exact.png.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection

import pwsc
from pwsc.problems import KMeansOutliers
from pwsc.solvers import BranchAndBound, TreeDP

K, OUTLIERS = 4, 6


def four_blobs_and_strays(spread):
    rng = np.random.default_rng(1)
    centres = np.array([[0, 0], [10, 1], [2, 9], [11, 10]])
    blobs = np.repeat(centres, 30, axis=0) + spread * rng.normal(size=(30 * K, 2))
    return np.vstack([blobs, rng.uniform(-12, 23, (OUTLIERS, 2))])


def draw(axes, points, result, title):
    kept = result.labels >= 0
    # Colour by corner, so that a cluster looks the same in every panel.
    colours = np.argsort(np.argsort(points[result.chosen] @ [1, 2]))[result.labels[kept]]
    axes.scatter(*points[kept].T, c=colours, cmap="tab10", vmin=0, vmax=10, s=16)
    axes.scatter(*points[~kept].T, marker="x", color="black", label="outlier")
    axes.scatter(
        *points[result.chosen].T, marker="*", color="white", edgecolor="black", s=200, label="centre"
    )
    axes.set(title=title, aspect="equal", xticks=[], yticks=[])


def draw_tree(axes, points, parents):
    below = np.flatnonzero(parents >= 0)
    edges = np.stack([points[below], points[parents[below]]], axis=1)
    axes.add_collection(LineCollection(edges, color="0.6", linewidth=0.8, zorder=0, label="spanning tree"))


figure, panels = plt.subplots(2, 2, figsize=(9, 9), layout="constrained")
for (left, right), (name, spread) in zip(panels, {"apart": 0.9, "touching": 3.2}.items(), strict=True):
    points = four_blobs_and_strays(spread)
    problem = KMeansOutliers(points, K, outliers=OUTLIERS)
    by_tree, exact = pwsc.solve(problem, TreeDP()), pwsc.solve(problem, BranchAndBound())
    excess = by_tree.objective / exact.objective - 1
    print(f"{name}: tree DP {by_tree.objective:.1f}, {exact.status} {exact.objective:.1f} ({excess:+.1%})")
    draw(left, points, by_tree, f"Clusters {name}: tree DP, cost {by_tree.objective:.1f} ({excess:+.1%})")
    draw_tree(left, points, problem.system.tree())
    draw(right, points, exact, f"Clusters {name}: {exact.status}, cost {exact.objective:.1f}")
figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
figure.savefig("tree_dp_against_exact.png", dpi=110)
