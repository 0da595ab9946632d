"""What the classifiers share: reading labels, giving them back, and scoring."""

from collections.abc import Callable
from typing import Any

from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning

from anyclust import metrics
from anyclust.algorithms.svm.classes import labels_of
from anyclust.algorithms.svm.decisions import Decide, per_row
from anyclust.core.arrays import Array, Space
from anyclust.core.checks import warn
from anyclust.core.devices import deliver
from anyclust.core.inputs import home_of
from anyclust.estimators.base import Estimator
from anyclust.frames.labels import Encoded, encode_labels, is_continuous, unboxed
from anyclust.rows import Rows


class Classifier(ClassifierMixin, Estimator):
    classes_: Any

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the weighted share of rows whose label is predicted."""
        return float(metrics.accuracy_score(y, self.predict(X), sample_weight=sample_weight))

    def _encode(self, y: Any) -> Encoded:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        encoded = encode_labels(y, "y")
        if len(getattr(y, "shape", ())) == 2:
            warn("A column-vector y was passed when a 1d array was expected. Flatten it.", DataConversionWarning)
        if is_continuous(unboxed(encoded.classes)):
            raise ValueError("Unknown label type: y is continuous. Pass classes, as whole numbers or strings.")
        if len(encoded.classes) == 1:
            raise ValueError(f"y holds only 1 class, {encoded.classes.tolist()[0]!r}. At least two are needed.")
        return encoded

    def _labels(
        self, X: Any, rows: Rows, decide: Decide, outputs: int, choose: Callable[[Array, Space], Array]
    ) -> Array:
        """Return the classes whose numbers `choose` gives. Only NumPy holds labels that are not numbers."""
        classes = self.classes_
        labels = per_row(rows, decide, outputs, lambda values, wide: labels_of(choose(values, wide), classes, wide))
        return deliver(labels, home_of(X)) if classes.dtype.kind in "biuf" else labels
