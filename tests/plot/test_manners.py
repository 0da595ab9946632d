import re
import runpy
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from PIL import Image

from anyclust import PCA, KMeans, linkage, plot

EXAMPLES = Path(__file__).parents[2] / "examples"
X, LABELS = np.arange(12.0).reshape(6, 2) ** 2, [0, 0, 0, 1, 1, 1]


@pytest.fixture(autouse=True)
def _no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def test_matplotlib_is_needed_only_to_draw(run_python):
    script = """
import sys
sys.modules["matplotlib"] = None
from anyclust import plot
for name in plot.__all__:
    try:
        getattr(plot, name)
    except ImportError as error:
        print(error)
"""
    assert run_python("-c", script).count("pip install matplotlib") == 10


def test_each_call_has_its_own_figure_and_changes_no_setting(monkeypatch, written):
    monkeypatch.setattr(pyplot, "show", pytest.fail)
    settings, state = dict(mpl.rcParams), np.random.get_state()[1].copy()  # noqa: NPY002
    pictures = [plot.clusters(X, LABELS), plot.contingency(LABELS, LABELS), plot.dendrogram(linkage(X))]
    assert all(map(written, pictures))
    assert len({ax.figure for ax in pictures}) == len(pyplot.get_fignums()) == 3
    assert dict(mpl.rcParams) == settings
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


def test_given_axes_leave_pyplot_and_a_title_alone(ax):
    ax.set_title("mine")
    plot.confusion_matrix(LABELS, LABELS, ax=plot.silhouette(X, LABELS, ax=ax))
    assert ax.get_title() == "mine"
    assert not pyplot.get_fignums()


def test_subfigures_will_do(ax, written):
    ax.figure.clear()
    left, right = (part.add_subplot() for part in ax.figure.subfigures(1, 2))
    plot.clusters(np.indices((4, 3)).reshape(2, -1).T, np.arange(12), legend=False, ax=left)
    assert "$b$" in written(plot.dendrogram(linkage(X[:2]), labels=["a", "$b$"], ax=right))


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.clusters(X, LABELS[1:]), "5 labels, but X has 6 rows"),
        (lambda: plot.clusters(np.where(X == 9, np.nan, X), LABELS), "NaN at row 1, column 1"),
        (lambda: plot.clusters(pd.DataFrame({"a": LABELS, "b": list("uvwxyz")}), LABELS), "Column 'b'"),
        (lambda: plot.clusters(X, KMeans(2)), "not fitted"),
        (lambda: plot.clusters(X, None), "labels is None"),
        (lambda: plot.clusters(X, LABELS, centres=[[1, 2, 3]]), "shape of centres"),
        (lambda: plot.clusters(X, LABELS, ax=[]), "one matplotlib Axes"),
        (lambda: plot.silhouette(X, [0, 0, 0, -1, -1, -1]), "at least 2 clusters besides noise"),
        (lambda: plot.silhouette(X, LABELS[1:]), "5 labels, but X has 6 rows"),
        (lambda: plot.silhouette(X, LABELS, sample_size=3), "at least 4 for 2 clusters"),
        (lambda: plot.elbow([3, 2, 1]), "result of anyclust.choose_k"),
        (lambda: plot.learning_curve((1, 2, 3)), "result of anyclust.evaluation.learning_curve"),
        (lambda: plot.scree(PCA()), "no explained_variance_ratio_"),
        (lambda: plot.k_distance(X, 7), "min_samples=7"),
        (lambda: plot.dendrogram(X), "linkage matrix"),
        (lambda: plot.dendrogram(linkage(X), labels=["a"]), "each of the 6 rows"),
        (lambda: plot.dendrogram(linkage(X), n_clusters=2, height=1), "not both"),
        (lambda: plot.contingency(LABELS, LABELS, normalize="rows"), "normalize must be"),
        (lambda: plot.confusion_matrix(LABELS, LABELS, display_labels=["a"]), "each of the 2 classes"),
        (lambda: plot.precision_recall(LABELS, np.ones((6, 3))), "3 columns, but y_true has 2 classes"),
    ],
)
def test_bad_input_is_named_and_leaves_no_figure(draw, message):
    with pytest.raises((TypeError, ValueError), match=message):
        draw()
    assert not pyplot.get_fignums()


def run_example(name, folder, monkeypatch):
    """In this process, which has imported and compiled all that it needs."""
    monkeypatch.chdir(folder)
    return runpy.run_path(EXAMPLES / name)


def test_the_table_example(tmp_path, monkeypatch, capsys):
    run_example("explore_table.py", tmp_path, monkeypatch)
    printed = capsys.readouterr().out
    assert "best_k = 3" in printed
    assert "proline" in printed
    assert float(re.search(r"cultivars: ([\d.]+)", printed)[1]) > 0.85
    with Image.open(tmp_path / "wines.png") as picture:
        assert picture.size == (1100, 800)


def test_the_shapes_example(tmp_path, monkeypatch):
    grid = run_example("awkward_shapes.py", tmp_path, monkeypatch)["grid"]
    rings = {ax.get_title(): ax for ax in grid[0]}
    for name, is_found in [("k-means", False), ("spectral", True), ("DBSCAN", True), ("HDBSCAN", True)]:
        radii = [np.hypot(*line.get_xydata().T) for line in rings[name].lines if line.get_marker() == "o"]
        assert (max(map(np.ptp, radii)) < 0.6) == is_found, name
    assert (tmp_path / "shapes.png").stat().st_size > 50_000
