"""What a learning curve says, on a scale from guessing to the best score that can be had."""

import numpy as np

_CLOSE_ENOUGH = 0.1  # of the way from guessing to the target


def read_curve(train: float, validation: float, baseline: float | None, target: float | None) -> tuple[str | None, str]:
    """Return the reading and its reason, from the mean scores at the largest size."""
    if baseline is None or target is None or not np.isfinite(train + validation):
        return (
            None,
            "these scores cannot be set against guessing. Pass y, and a scoring that compares predictions with it.",
        )
    tolerance = _CLOSE_ENOUGH * max(target - baseline, 0)
    gap, shortfall = train - validation, target - train
    if target - validation <= tolerance:
        return "neither", f"the validation score, {validation:.3g}, is close to the target, {target:.3g}, or above it."
    if gap >= shortfall:
        also = " The training score falls short of the target too." if shortfall > tolerance else ""
        return "high variance", (
            f"the model scores {train:.3g} on its training rows and {validation:.3g} on new ones. "
            f"More data should help, and so should fewer features or stronger regularisation.{also}"
        )
    also = " The gap to the validation score is wide too." if gap > tolerance else ""
    return "high bias", (
        f"the model scores {train:.3g} even on its training rows, against a target of {target:.3g}. "
        f"More data should not help much. Try more features, a bigger model or weaker regularisation.{also}"
    )
