"""k-means on a GPU."""

from importlib.util import find_spec

import numpy as np

from .gpu_harness import PEERS, SECONDS, measure
from .harness import Table, milliseconds

SHAPES = [
    (1_000_000, 64, 16, "float16"),
    (1_000_000, 64, 64, "float16"),
    (1_000_000, 128, 256, "float16"),
    (262_144, 128, 1024, "float16"),
    (1_000_000, 128, 4096, "float16"),
    (1_000_000, 64, 64, "float32"),
    (1_000_000, 128, 1024, "float32"),
]


def iterations(run):
    """Milliseconds per Lloyd iteration. The ceiling is the slower of reading the rows and one float16 product."""
    shapes = [(2000, 16, 8, "float16"), (2000, 32, 8, "float32")] if run.is_dry else SHAPES
    (rates,) = measure(run, "ceilings")
    print(
        f"{rates['name']}: copies {rates['bytes'] / 1e9:,.0f} GB/s, multiplies {rates['flops'] / 1e12:,.1f} TFLOP/s\n"
    )
    libraries = {"fused": "auto", "portable": "portable"} | {
        name: package for name, package in PEERS.items() if find_spec(package)
    }
    answers = {name: measure(run, "iterations", library=library, shapes=shapes) for name, library in libraries.items()}
    table = Table("Data", *libraries, "Ceiling", "Fastest peer over fused", "Fused over ceiling")
    for position, (n, d, k, dtype) in enumerate(shapes):
        found = {name: listed[position] for name, listed in answers.items() if position < len(listed)}
        times = {name: answer["seconds"] for name, answer in found.items()}
        ceiling = max(n * d * np.dtype(dtype).itemsize / rates["bytes"], 2 * n * d * k / rates["flops"])
        ours, peer = times.get("fused", np.nan), min((times[name] for name in PEERS if name in times), default=np.nan)
        cells = [milliseconds(times.get(name, np.nan)) for name in libraries]
        table.row(
            f"{n:,} x {d} {dtype}, k = {k}",
            *cells,
            milliseconds(ceiling),
            f"{peer / ours:.2f}",
            f"{ours / ceiling:.1f}",
        )
        for name, answer in found.items() if "fused" in found else ():
            # fastkmeans takes no start, and the other peers round their centres to the rows' type.
            allowed = {"portable": 1e-6, "fastkmeans": np.inf}.get(name, 0.02)
            run.check(
                abs(answer["inertia"] / found["fused"]["inertia"] - 1) <= allowed, f"{name} on {n} x {d}, k = {k}"
            )
    print("\nTargets: float16, 2x FlashLib up to k = 256 and level beyond; float32, within 2x of the ceiling.")


def fit(run):
    """A whole default fit, beside scikit-learn's on this machine's CPU. Target: 100 times its speed."""
    shape = (2000, 16, 8, "float32") if run.is_dry else (1_000_000, 128, 1024, "float32")
    ours, peer = (measure(run, "fit", library=library, shapes=[shape]) for library in ("auto", "sklearn"))
    table = Table("Library", "Seconds", "Inertia")
    for name, answer in zip(("anyclust", "scikit-learn"), ours + peer if ours else [], strict=False):
        table.row(name, f"{answer['seconds']:.3f}", f"{answer['inertia']:.6g}")
    if ours:
        # Starting its process and making the rows take part of the time that the peer was allowed.
        least = peer[0]["seconds"] if peer else SECONDS["sklearn"] / 2
        print(f"\nSpeed-up: {'' if peer else 'over '}{least / ours[0]['seconds']:.0f}")


SECTIONS = {section.__name__: section for section in (iterations, fit)}
