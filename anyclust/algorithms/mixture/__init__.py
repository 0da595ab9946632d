"""Gaussian mixtures. Passes run where the rows are; the model is small, and its algebra runs on the host."""

from anyclust.algorithms.mixture.course import MixtureProgress
from anyclust.algorithms.mixture.fit import MixtureResult, fit_mixture
from anyclust.algorithms.mixture.options import MixtureOptions

__all__ = ["MixtureOptions", "MixtureProgress", "MixtureResult", "fit_mixture"]
