"""Model ordinary data with a mixture, and flag new rows that are unlikely under it."""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score

from anyclust import GaussianMixture

X, is_benign = load_breast_cancer(return_X_y=True)
benign = np.random.default_rng(0).permutation(X[is_benign == 1])
training, calibration, ordinary = np.split(benign, [200, 280])
anomalous = X[is_benign == 0]

# The columns differ in scale a hundred thousand times over. The default variance floor follows each one.
model = GaussianMixture("auto", max_components=5, random_state=0).fit(training)
threshold = np.quantile(model.score_samples(calibration), 0.05)

scores = model.score_samples(np.concatenate([ordinary, anomalous]))
is_anomalous = np.arange(len(scores)) >= len(ordinary)
print(f"components: {model.n_components_}")
print(f"flagged: {np.mean(scores[is_anomalous] < threshold):.0%} of malignant samples")
print(f"flagged: {np.mean(scores[~is_anomalous] < threshold):.0%} of unseen benign samples")
print(f"area under the ROC curve: {roc_auc_score(is_anomalous, -scores):.3f}")
