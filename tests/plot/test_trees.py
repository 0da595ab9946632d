import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from scipy.cluster import hierarchy
from sklearn.pipeline import make_pipeline

from anyclust import HDBSCAN, AgglomerativeClustering, StandardScaler, linkage, plot
from anyclust.plot.canvas import COLOURS

ROWS = np.random.default_rng(0).normal(size=(30, 2))


def leaves(ax):
    return [text.get_text() for text in ax.get_xticklabels()]


@pytest.mark.parametrize(("method", "count"), [("ward", 30), ("ward", 7), ("centroid", 30)])
def test_the_layout_is_scipys(ax, method, count):
    tree = linkage(ROWS, method)
    expected = hierarchy.dendrogram(tree, count, "lastp", no_plot=True)
    assert plot.dendrogram(tree, max_leaves=count, ax=ax) is ax
    assert leaves(ax) == expected["ivl"]
    corners = np.dstack([(np.array(expected["icoord"]) - 5) / 10, expected["dcoord"]])
    drawn = np.array(ax.collections[0].get_segments())[:, :2]
    assert set(map(tuple, drawn.reshape(-1, 2).round(9))) == set(map(tuple, corners.reshape(-1, 2).round(9)))


def test_a_model_gives_its_cut_and_names_are_as_typed(ax, written, place):
    model = AgglomerativeClustering(4).fit(place.put(ROWS.astype(np.float32)))
    names = pd.Index([f"_${row}$" for row in range(30)])
    plot.dendrogram(model, labels=names, ax=ax)
    assert set(names) <= set(written(ax))
    lines, labels = ax.collections[0], place.get(model.labels_)
    for (x, y), colour in zip(np.array(lines.get_segments())[:, 0], lines.get_colors(), strict=True):
        assert y or to_hex(colour).upper() == COLOURS[labels[names.get_loc(leaves(ax)[int(x)])]]
    assert model.distances_[-4] < ax.lines[0].get_ydata()[0] < model.distances_[-3]


def test_a_pipeline_gives_the_cut_of_its_last_step(ax):
    pipeline = make_pipeline(StandardScaler(), AgglomerativeClustering(4)).fit(ROWS)
    plot.dendrogram(pipeline, ax=ax)
    assert pipeline[-1].distances_[-4] < ax.lines[0].get_ydata()[0] < pipeline[-1].distances_[-3]


@pytest.mark.parametrize("count", [50, None])
def test_a_long_chain_is_drawn(ax, written, count):
    plot.dendrogram(linkage(np.arange(1500)[:, None] ** 2), max_leaves=count, height=100, ax=ax)
    assert len(ax.collections[0].get_segments()) == 2 * ((count or 1500) - 1)
    assert ("top 50 branches of 1,500 rows (sizes in brackets)" in written(ax)) == bool(count)


def test_a_million_leaves_on_a_device(ax, place):
    count = 1_000_000 if place.name == "kernels" else 100
    steps = np.arange(count - 1)
    tree = np.column_stack([np.r_[0, count + steps[:-1]], steps + 1, steps, steps + 2]).astype(np.float32)
    plot.dendrogram(place.put(tree), max_leaves=3, ax=ax)
    assert leaves(ax) == [f"({count - 2:,})", str(count - 2), str(count - 1)]


def test_hdbscans_tree_is_drawn_without_a_cut(ax):
    model = HDBSCAN(3).fit(ROWS)
    plot.dendrogram(model, ax=ax)
    assert np.array(ax.collections[0].get_segments())[..., 1].max() == model.linkage_matrix_[-1, 2]
    assert not ax.lines


def test_parts_that_join_at_infinity_are_drawn(ax, written):
    model = HDBSCAN(2, metric="precomputed").fit(np.where(np.kron(np.eye(2), np.ones((2, 2))), 1 - np.eye(4), np.inf))
    assert "distance (the top is infinite)" in written(plot.dendrogram(model, height=5, ax=ax))
    assert np.array(ax.collections[0].get_segments())[..., 1].max() > 5
    assert model.linkage_matrix_[-1, 2] == np.inf


def test_tied_heights_get_colours_but_no_line(ax, written):
    plot.dendrogram(linkage(np.zeros((6, 1))), n_clusters=3, ax=ax)
    assert not ax.lines
    assert set(COLOURS[:3]) <= {to_hex(colour).upper() for colour in ax.collections[0].get_colors()}
    assert "distance" in written(ax)
