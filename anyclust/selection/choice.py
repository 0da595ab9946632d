"""The result of `choose_k`."""

from dataclasses import dataclass
from typing import Any

from anyclust.core.arrays import HostArray
from anyclust.core.printing import format_table


@dataclass(frozen=True, eq=False)
class Choice:
    """The scores of each number of clusters, and the best one. It prints as a table.

    Attributes
    ----------
    method : str
    ks : NumPy array of int
        In rising order.
    scores : NumPy array of float
        One for each of `ks`. Lower is better for ``"elbow"`` and ``"bic"``, and higher for the others.
    score_name : str
        What the scores are, such as ``"distortion"``.
    best_k : int or None
        None if the scores have no clear knee or peak.
    best_estimator : estimator or None
        A copy of the estimator, fitted to all rows with `best_k` clusters.
    reason : str
        Why `best_k` was chosen, or why none was.
    errors : NumPy array of float, or None
        The standard error of each score, for ``"gap"`` and ``"stability"``.
    sample : (int, int) or None
        If the scores rest on a sample, its rows and all rows.
    """

    method: str
    ks: HostArray
    scores: HostArray
    score_name: str
    best_k: int | None
    best_estimator: Any
    reason: str
    errors: HostArray | None = None
    sample: tuple[int, int] | None = None

    def __repr__(self) -> str:
        columns = {"k": self.ks.tolist(), self.score_name: self.scores.tolist()}
        if self.errors is not None:
            columns["error"] = self.errors.tolist()
        columns[""] = ["<- best" if k == self.best_k else None for k in self.ks]
        table = format_table(list(columns), zip(*columns.values(), strict=True))
        return f"{table}\nbest_k = {self.best_k}: {self.reason}"
