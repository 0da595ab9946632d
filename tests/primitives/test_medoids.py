import numpy as np
import pytest
from numpy.testing import assert_allclose

from anyclust.core.arrays import to_host
from anyclust.core.block import Block
from anyclust.primitives.medoids import swap_changes


@pytest.mark.parametrize("layout", ["slab", "float32", "reversed", "integers"])
@pytest.mark.parametrize(("n", "m", "k"), [(1, 1, 1), (40, 17, 1), (2100, 35, 5), (90, 3, 70)])
def test_swap_changes_equal_brute_force(place, n, m, k, layout):
    rng, space = np.random.default_rng(n), place.space.wide
    wide, present = rng.random((n, m + 9)) * 9, rng.random((n, k)) * 9
    layouts = {"slab": wide, "float32": wide.astype("float32"), "reversed": wide[::-1], "integers": wide.astype(int)}
    slab, weights = layouts[layout][:, 4 : 4 + m], rng.random(n) if n % 20 else None
    ranked = np.sort(np.column_stack([present, np.full(n, np.inf)]), axis=1)
    owners = space.put(present.argmin(axis=1), "int32")
    block = Block(space.put(slab), None if weights is None else space.put(weights), targets=owners)
    changes = to_host(swap_changes(block, space.put(ranked[:, 0]), space.put(ranked[:, 1]), k))
    for medoid in range(k):
        others = np.delete(present, medoid, axis=1).min(axis=1, initial=np.inf)
        steps = np.minimum(slab, others[:, None]) - ranked[:, :1]
        assert_allclose(changes[medoid], steps.sum(axis=0) if weights is None else weights @ steps, atol=1e-9)
