"""Scores of clusterings and classifiers, and distances."""

from anyclust.metrics.agreement import (
    adjusted_rand_score,
    contingency_matrix,
    fowlkes_mallows_score,
    pair_confusion_matrix,
    purity_score,
    rand_score,
)
from anyclust.metrics.confusion import accuracy_score, confusion_matrix
from anyclust.metrics.curves import precision_recall_curve
from anyclust.metrics.dispersion import calinski_harabasz_score, davies_bouldin_score, distortion
from anyclust.metrics.distances import pairwise_distances
from anyclust.metrics.information import (
    adjusted_mutual_info_score,
    completeness_score,
    homogeneity_completeness_v_measure,
    homogeneity_score,
    mutual_info_score,
    normalized_mutual_info_score,
    v_measure_score,
)
from anyclust.metrics.matching import match_labels
from anyclust.metrics.precision import f1_score, precision_score, recall_score
from anyclust.metrics.silhouette import silhouette_samples, silhouette_score

__all__ = [
    "accuracy_score",
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "calinski_harabasz_score",
    "completeness_score",
    "confusion_matrix",
    "contingency_matrix",
    "davies_bouldin_score",
    "distortion",
    "f1_score",
    "fowlkes_mallows_score",
    "homogeneity_completeness_v_measure",
    "homogeneity_score",
    "match_labels",
    "mutual_info_score",
    "normalized_mutual_info_score",
    "pair_confusion_matrix",
    "pairwise_distances",
    "precision_recall_curve",
    "precision_score",
    "purity_score",
    "rand_score",
    "recall_score",
    "silhouette_samples",
    "silhouette_score",
    "v_measure_score",
]
