import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from anyclust import plot

TRUE, PREDICTED = np.random.default_rng(0).integers(0, 4, (2, 200), np.int32)


def cells(ax):
    return ax.images[0].get_array().filled(0)


@pytest.mark.parametrize("normalize", [None, "true", "pred", "all"])
def test_the_confusion_matrix_is_scikit_learns(ax, normalize):
    options = {"labels": [3, 0, 9, 1], "sample_weight": np.linspace(0, 1, 200), "normalize": normalize}
    assert plot.confusion_matrix(TRUE, PREDICTED, **options, ax=ax) is ax
    np.testing.assert_allclose(cells(ax), metrics.confusion_matrix(TRUE, PREDICTED, **options))
    assert [text.get_text() for text in ax.get_yticklabels()] == ["3", "0", "9", "1"]


def test_counts_and_names_are_written(ax, written, place):
    names = ["$a$", "_b", "c" * 100, None]
    plot.confusion_matrix(place.put(TRUE), place.put(PREDICTED), display_labels=names, ax=ax)
    texts = written(ax)
    assert {*map(str, metrics.confusion_matrix(TRUE, PREDICTED).flat), "$a$", "_b", "None"} <= set(texts)
    assert max(map(len, texts)) == 40


def test_clusters_are_ordered_to_match_the_classes(ax, place):
    classes, clusters = pd.Series(list("aaabbbccc"), dtype="category"), np.int32([7, 7, -1, 2, 2, 2, -1, 0, 0])
    plot.contingency(classes, place.put(clusters), ax=ax)
    assert cells(ax).tolist() == [[2, 1, 0, 0], [0, 0, 3, 0], [0, 1, 0, 2]]
    assert [text.get_text() for text in ax.get_xticklabels()] == ["7", "-1", "2", "0"]
    ax.clear()
    plot.contingency(classes, clusters, match=False, ax=ax)
    assert (cells(ax) == pd.crosstab(classes, clusters)).all(axis=None)


def test_shares_never_round_to_all_or_nothing(ax, written):
    plot.confusion_matrix([0] * 1000 + [1], [0] * 999 + [1, 1], normalize="true", ax=ax)
    assert {">99%", "<1%", "100%"} <= set(written(ax))


@pytest.mark.parametrize("count", [30, 300, 100_000])
def test_one_mistake_shows_among_many_classes(ax, written, count):
    true = np.arange(count)
    plot.confusion_matrix(true, np.r_[count - 1, true[1:]], ax=ax)
    assert cells(ax).sum() == count
    assert any("to a cell" in text for text in written(ax)) == (count > 100)
    right, top = ax.bbox.max.astype(int)
    corner = np.asarray(ax.figure.canvas.buffer_rgba())[::-1][top - 5 : top + 1, right - 5 : right + 1].astype(int)
    assert (corner[..., 2] - corner[..., 0] > 20).any()


def test_zooming_brings_out_every_name(ax, written):
    names = np.array([f"${number:03}$" for number in range(90)])
    plot.contingency(names, np.arange(90), ax=ax)
    assert 10 < len(set(names) & set(written(ax))) < 90
    ax.set_ylim(49.5, 39.5)
    assert set(names) & set(written(ax)) == set(names[40:50])
