"""Principal components: the solvers, the choice among them, and the probabilistic model."""

from anyclust.algorithms.pca.fit import PCAResult, continue_pca, fit_pca
from anyclust.algorithms.pca.options import PCAOptions

__all__ = ["PCAOptions", "PCAResult", "continue_pca", "fit_pca"]
