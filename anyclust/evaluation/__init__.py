"""Judging a model honestly: held-out rows, learning curves, and the errors themselves."""

from anyclust.evaluation.errors import WorstErrors, worst_errors
from anyclust.evaluation.learning import LearningCurve, learning_curve
from anyclust.evaluation.splits import train_val_test_split

__all__ = ["LearningCurve", "WorstErrors", "learning_curve", "train_val_test_split", "worst_errors"]
