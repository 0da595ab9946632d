"""The model at the end of a pipeline."""

from typing import Any

from sklearn.pipeline import Pipeline


def last_step(model: Any) -> Any:
    """Anything but a pipeline is returned as it is."""
    while isinstance(model, Pipeline):
        model = model[-1]
    return model
