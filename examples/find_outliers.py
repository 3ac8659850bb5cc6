"""Find the odd rows of a real table, and say what makes them odd.

The table is the Wisconsin breast cancer data that scikit-learn ships: its benign tumours, with a few
malignant ones mixed in. The detector is not told which are which.
"""

import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score

from pwsc.estimators import BallCoverDetector

tumours = load_breast_cancer(as_frame=True)
is_benign = tumours.target == 1
table = pd.concat([tumours.data[is_benign], tumours.data[~is_benign].sample(12, random_state=0)])

detector = BallCoverDetector(contamination=0.05).fit(table)
report = detector.explain(table, n_columns=2)
report["diagnosis"] = is_benign.map({True: "benign", False: "malignant"})

print(report.nsmallest(10, "score").round(2).to_string())
print(f"\nFlagged {(detector.predict(table) == -1).sum()} of {len(table)} rows.")
print(f"ROC AUC for the malignant ones: {roc_auc_score(report.diagnosis == 'benign', report.score):.3f}")
