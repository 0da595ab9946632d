"""Clustering one set of rows for each number of clusters, with as little fitting as the estimator allows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone

from anyclust import functional
from anyclust.algorithms.geometry import geometry_of
from anyclust.algorithms.kmeans import KMeansOptions
from anyclust.algorithms.kmeans.lloyd import Lloyd
from anyclust.algorithms.kmeans.path import kmeans_path
from anyclust.algorithms.scaling import measure_columns
from anyclust.core.arrays import HostArray, to_host
from anyclust.core.sparse import is_sparse, with_sparse_as_block
from anyclust.frames.fetching import as_host
from anyclust.frames.numbers import frame_as_array
from anyclust.metrics.dispersion import distortion
from anyclust.rows import open_rows
from anyclust.selection.measures import Measure
from anyclust.selection.samples import Sample, draw_sample
from anyclust.trees import cut_tree


class Candidate(Protocol):
    """One clustering of all the rows."""

    model: Any  # the fitted estimator that it came from, if any

    def loss(self) -> float:
        """Return what the estimator minimises, per row; failing that, the spread of clusters in its metric."""

    def sizes_and_distortion(self) -> tuple[HostArray, float]: ...

    def sample_labels(self) -> HostArray: ...


@dataclass
class Search:
    """Fits a copy of any estimator for each k."""

    template: Any
    parameter: str  # that sets the number of clusters
    measure: Measure
    X: Any
    n: int
    sample_size: int
    rng: np.random.Generator

    @cached_property
    def sample(self) -> Sample:
        """The rows for scores that need pairs of them, or many more fits."""
        return self.draw(self.sample_size)

    @property
    def has_sampled(self) -> bool:
        return "sample" in vars(self) and self.sample_size < self.n

    @cached_property
    def width(self) -> int:
        """The columns in which rows can differ. A constant one must not count as a dimension."""
        if is_sparse(self.X):
            return len(np.unique(self.X.nonzero()[1]))
        with open_rows(frame_as_array(self.X), device=self.measure.device) as rows:
            _, means, variances = measure_columns(rows)
        return int(np.count_nonzero((variances > 0) | ((means != 0) & (self.measure.geometry == "cosine"))))

    @cached_property
    def _measured(self) -> tuple[Measure, Any]:
        """Sparse rows could be huge if they were made dense, so their distances are taken, once."""
        rows = self.sample.rows
        return self.measure.precomputed(rows) if is_sparse(rows) else (self.measure, rows)

    def silhouette(self, labels: HostArray, model: Any) -> float:
        """Score the labels of the sample."""
        measure, rows = self._measured
        return measure.silhouette(rows, labels, model)

    def draw(self, size: int) -> Sample:
        return draw_sample(self.X, self.n, size, self.rng, is_square=self.measure.name == "precomputed")

    def on(self, rows: Any, n: int) -> "Search":
        """Return the same search on other rows, with a seed of its own."""
        template, given = clone(self.template), self.template.get_params(deep=False)
        if "random_state" in given:
            template.set_params(random_state=int(self.rng.integers(2**31)))
        template.set_params(**{name: quiet for name, quiet in (("verbose", 0), ("callback", None)) if name in given})
        if hasattr(given.get("connectivity"), "shape"):  # It joins the caller's rows, and no others.
            template.set_params(connectivity=None)
        return replace(self, template=template, X=rows, n=n, sample_size=n)

    def candidates(self, ks: list[int]) -> Iterator[Candidate]:
        """Yield them one at a time, since each may hold a label for every row."""
        model: Any = None
        for k in ks:
            if (tree := getattr(model, "linkage_matrix_", None)) is not None:
                yield _Labelling(self, model, np.ravel(cut_tree(tree, k)))
            else:
                yield _Labelling(self, model := self.fitted(k))

    def losses(self, ks: list[int]) -> HostArray:
        return np.array([candidate.loss() for candidate in self.candidates(ks)])

    def fitted(self, k: int) -> Any:
        """The template is seeded, so this is the model that was scored."""
        return clone(self.template).set_params(**{self.parameter: k}).fit(self.X)


@dataclass
class _Labelling:
    search: Search
    model: Any
    cut: HostArray | None = None

    @cached_property
    def _labels(self) -> Any:
        if self.cut is not None:
            return self.cut
        return self.model.labels_ if hasattr(self.model, "labels_") else self.model.predict(self.search.X)

    def loss(self) -> float:
        for name in ("inertia_", "cost_"):
            if hasattr(self.model, name):
                return float(getattr(self.model, name)) / self.search.n
        if self.search.measure.geometry is None:
            return self.search.measure.within(self.search.sample.rows, self.sample_labels())
        return self._distortion()

    def sizes_and_distortion(self) -> tuple[HostArray, float]:
        return np.unique_counts(as_host(self._labels)).counts, self._distortion()

    def _distortion(self) -> float:
        measure = self.search.measure
        return distortion(self.search.X, self._labels, metric=str(measure.geometry), device=measure.device)

    def sample_labels(self) -> HostArray:
        if self.cut is None and not hasattr(self.model, "labels_"):
            return as_host(self.model.predict(self.search.sample.rows))
        labels: HostArray = as_host(self._labels)[self.search.sample.indices]
        return labels


class KMeansSearch(Search):
    """Takes every k from one path, and fits the estimator itself only for the best."""

    _solutions: dict[int, "_Centres"]

    @staticmethod
    def suits(estimator: Any) -> bool:
        """A subclass may minimise something else, so it is fitted like any other estimator."""
        kind = type(estimator)
        return kind.__name__ in ("KMeans", "MiniBatchKMeans") and kind.__module__.startswith(("anyclust.", "sklearn."))

    def candidates(self, ks: list[int]) -> Iterator[Candidate]:
        geometry = geometry_of(self.measure.metric)
        with open_rows(with_sparse_as_block(frame_as_array(self.X)), device=self.measure.device) as rows:
            path = kmeans_path(Lloyd(geometry.rows(rows), geometry), ks, self._options(), self.rng, self.X)
            per_row = geometry.loss_per_square / rows.n
            self._solutions = {
                k: _Centres(self, to_host(state.centres), to_host(state.sums.weights), state.squares * per_row)
                for k, state in path.items()
            }
        return (self._solutions[k] for k in ks)

    def _options(self) -> KMeansOptions:
        given = self.template.get_params(deep=False)
        if not (isinstance(given["init"], str) or callable(given["init"])):
            raise ValueError("An array as init suits only one number of clusters. Name a method, such as 'k-means++'.")
        # Those of a mini-batch fit count other things.
        limits = ("n_init", "max_iter", "tol") if type(self.template).__name__ == "KMeans" else ()
        return KMeansOptions(**{name: given[name] for name in ("init", *limits)})

    def fitted(self, k: int) -> Any:
        centres, model = self._solutions[k].centres, clone(self.template)
        model.n_clusters, model.init, model.n_init = k, np.resize(centres, (k, centres.shape[1])), 1
        model.fit(self.X)
        model.init, model.n_init = self.template.init, self.template.n_init
        return model


@dataclass
class _Centres:
    search: Search
    centres: HostArray
    sizes: HostArray
    distortion: float
    model: Any = None

    def loss(self) -> float:
        return self.distortion

    def sizes_and_distortion(self) -> tuple[HostArray, float]:
        return self.sizes, self.distortion

    def sample_labels(self) -> HostArray:
        measure, rows = self.search.measure, frame_as_array(self.search.sample.rows)
        return as_host(functional.nearest(rows, self.centres, metric=measure.metric, device=measure.device)[0])[:, 0]
