"""Build an inverted-file index over image patches, and probe it for nearest neighbours."""

import numpy as np
from sklearn.datasets import load_sample_image

from anyclust import functional

windows = np.lib.stride_tricks.sliding_window_view(load_sample_image("china.jpg"), (4, 4, 3))
vectors, queries = windows[::2, ::2].reshape(-1, 48), windows[1::40, 1::40].reshape(-1, 48)

# Build: one list of vectors for each centre.
index = functional.kmeans(vectors, 256, refine=False, max_iter=20, random_state=0)
lists = np.split(np.argsort(index.labels), np.cumsum(np.bincount(index.labels))[:-1])

# Probe: search only the lists of each query's nearest centres.
truth = functional.nearest(queries, vectors).distances
for probes in (1, 4, 16):
    found = searched = 0
    for query, cells, best in zip(
        queries, functional.nearest(queries, index.centres, probes).indices, truth, strict=True
    ):
        members = np.concatenate([lists[cell] for cell in cells])
        found += functional.nearest(query[None], vectors[members]).distances.item() == best.item()
        searched += len(members)
    print(
        f"{probes:2} probes: recall {found / len(queries):.0%}, {searched / len(queries) / len(vectors):.1%} searched"
    )
