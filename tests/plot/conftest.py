import itertools

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure


@pytest.fixture
def ax():
    figure = Figure()
    FigureCanvasAgg(figure)
    return figure.add_subplot()


@pytest.fixture
def written(monkeypatch):
    """Draw a figure, check that none of its text is mathematics or covers other text, and return that text."""
    seen, draw_text = [], RendererAgg.draw_text

    def note(renderer, gc, x, y, string, prop, angle, ismath=False, mtext=None):
        assert not ismath, string
        seen.append((string, mtext and mtext.get_window_extent(renderer).padded(-0.5)))
        draw_text(renderer, gc, x, y, string, prop, angle, ismath, mtext)

    def draw(ax):
        seen.clear()
        ax.figure.canvas.draw()
        for (one, box), (other, other_box) in itertools.combinations(seen, 2):
            assert not (box and other_box and box.overlaps(other_box)), (one, other)
        return [string for string, _ in seen]

    monkeypatch.setattr(RendererAgg, "draw_text", note)
    return draw
