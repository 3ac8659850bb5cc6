"""Pick 30 of scikit-learn's 1,797 digit images that best stand for the rest, and see what they are worth."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import pwsc
from pwsc.problems import PMedian

images, digits = load_digits(return_X_y=True)
problem = PMedian.from_points(images, k=30)

plans = {
    "random": problem.evaluate(np.random.default_rng(0).choice(len(images), 30, replace=False)),
    "greedy": pwsc.solve(problem, "greedy", certify=False),
    "default": pwsc.solve(problem),
}
for name, plan in plans.items():
    accuracy = np.mean(digits[plan.chosen][plan.labels] == digits)
    print(
        f"{name:>8}: total distance {plan.objective:,.0f}; nearest pick has the right digit: {accuracy:.1%}"
    )
best = plans["default"]
print(f"No 30 images have a total distance below {best.bound:,.0f} (gap {best.gap:.2%}).")

figure = Figure(figsize=(10, 3), layout="constrained")
for axes, index in zip(figure.subplots(3, 10).flat, sorted(best.chosen, key=digits.__getitem__), strict=True):
    axes.imshow(images[index].reshape(8, 8), cmap="gray_r")
    axes.set_axis_off()
figure.savefig("representative_digits.png")
