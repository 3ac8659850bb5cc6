"""Group sensors by the climate that they stand in, when some of their probes are far noisier than others."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import adjusted_rand_score

from pwsc.estimators import UKMeans, UncertainClustering
from pwsc.problems import UncertainObjects

COLUMNS = ["temperature (°C)", "humidity (%)", "CO2 (ppm)"]
CLIMATES = np.array([[19.0, 40.0, 450.0], [23.0, 45.0, 750.0], [20.5, 58.0, 600.0]])
SPREAD = np.array([0.5, 2.5, 40.0])

rng = np.random.default_rng(0)
climates = rng.integers(len(CLIMATES), size=300)
truth = rng.normal(CLIMATES[climates], SPREAD)
# A third of the probes are cheap ones. Each sends up to six readings, and some send none.
noise = SPREAD * rng.choice([0.5, 0.5, 12.0], truth.shape)
counts = rng.integers(7, size=truth.shape)
readings = [
    [rng.normal(*probe) for probe in zip(*sensor, strict=True)]
    for sensor in zip(truth, noise, counts, strict=True)
]

# The readings of a probe scatter around one true value, so their mean is surer than any one of them.
means = UncertainObjects.readings(readings).mean
sensors = UncertainObjects.normal(means, noise / np.sqrt(np.maximum(counts, 1)), columns=COLUMNS)
print(f"{sensors}: {np.count_nonzero(~sensors.known)} values are unknown")

figure, panels = plt.subplots(1, 2, figsize=(11, 4.5), sharex=True, sharey=True, layout="constrained")
for panel, model in zip(panels, [UKMeans(3), UncertainClustering(3)], strict=True):
    labels = model.fit_predict(sensors)
    title = f"{type(model).__name__}: ARI {adjusted_rand_score(climates, labels):.2f}"
    print(title, model.cluster_centers_.round(1), sep="\n")
    for cluster in range(3):
        (x, y, _), (x_error, y_error, _) = sensors.mean[labels == cluster].T, sensors.std[labels == cluster].T
        panel.errorbar(x, y, y_error, x_error, fmt=".", elinewidth=0.3)
    panel.set(title=title, xlabel=COLUMNS[0], ylabel=COLUMNS[1])
figure.savefig("sensor_readings.png")
print("wrote sensor_readings.png")
