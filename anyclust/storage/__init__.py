"""Saving estimators to one file of arrays and JSON, and loading them without running any code."""

import io
import os
from typing import IO, Any

from sklearn.base import BaseEstimator

import anyclust
from anyclust.storage.archive import NewerFileError, read_archive, write_archive
from anyclust.storage.reader import Reader
from anyclust.storage.writer import Writer

__all__ = ["load", "save"]

File = str | os.PathLike[str] | IO[bytes]


def save(model: Any, file: File) -> None:
    """Write an estimator, fitted or not, or a scikit-learn `Pipeline` of them.

    Parameters
    ----------
    model : estimator or Pipeline
        A `callback` and a pipeline's `memory` are left out. So is an `init` that is a function, with
        a warning. Any other function or foreign object is a `TypeError`, and nothing is written.
    file : path or binary file object
        A path is replaced in one step, so it never holds half a model. No suffix is added.

    Examples
    --------
    >>> import io
    >>> import anyclust
    >>> file = io.BytesIO()
    >>> anyclust.save(anyclust.KMeans(2).fit([[0], [1], [10], [11]]), file)
    >>> anyclust.load(file).inertia_
    1.0
    """
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"save(model, file) takes an estimator or a Pipeline first, not a {type(model).__name__}.")
    _check_file(file, "write")
    writer = Writer()
    description = writer.encode(model, type(model).__name__)
    write_archive(file, {"anyclust": anyclust.__version__, "model": description}, writer.arrays)


def load(file: File) -> Any:
    """Read a model that `save` wrote, in this release or any earlier one. Its arrays are NumPy's.

    Parameters
    ----------
    file : path or seekable binary file object

    Raises
    ------
    ValueError
        If the file is cut short, damaged, not anyclust's, or needs a later release.
    """
    _check_file(file, "read")
    name = repr(os.fspath(file)) if isinstance(file, str | os.PathLike) else "The file"
    document, arrays = read_archive(file, name)
    try:
        model = Reader(arrays).decode(document["model"])
    except NewerFileError as error:
        raise error.explained(name, document) from None
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{name} is damaged: it does not describe a model ({error!r:.200}).") from error
    if not isinstance(model, BaseEstimator):
        raise ValueError(f"{name} is damaged: it holds no estimator.")
    return model


def _check_file(file: object, action: str) -> None:
    if isinstance(file, io.TextIOBase):
        raise TypeError(f"A model is kept in a binary file. Open it with mode '{action[0]}b', or pass its path.")
    if not isinstance(file, str | os.PathLike) and not hasattr(file, action):
        raise TypeError(f"file must be a path or a binary file, such as an io.BytesIO, not {type(file).__name__}.")
