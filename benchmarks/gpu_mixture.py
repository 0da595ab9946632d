"""Gaussian mixtures on a GPU."""

from .gpu_harness import measure
from .harness import Table, milliseconds

CASES = {"diag": (250_000, 128, 256, "float32"), "full": (100_000, 32, 64, "float32")}


def iterations(run):
    """Ten iterations in ms, beside scikit-learn's Array API mode on the same card. Target: 10 times its speed."""
    shapes = [(500, 4, 3, "float64")] * len(CASES) if run.is_dry else list(CASES.values())
    ours, peers = (
        measure(run, "mixture", library=name, shapes=shapes, kinds=list(CASES)) for name in ("auto", "sklearn-gpu")
    )
    run.check(not run.is_dry or len(ours) == len(peers) == len(CASES), "the dry run is incomplete")
    table = Table("Data", "anyclust", "scikit-learn", "Speed-up")
    for position, (kind, (n, d, k, dtype), own) in enumerate(zip(CASES, shapes, ours, strict=False)):
        cells = ["unfinished", ""]
        if position < len(peers):
            peer = peers[position]
            run.check(abs(own["score"] - peer["score"]) < 1e-3 * abs(own["score"]), f"{kind}: the likelihoods differ")
            cells = [milliseconds(peer["seconds"]), f"{peer['seconds'] / own['seconds']:.1f}"]
        table.row(f"{kind}, {n:,} x {d} {dtype}, k = {k}", milliseconds(own["seconds"]), *cells)


SECTIONS = {"iterations": iterations}
