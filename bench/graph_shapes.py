"""Edge lists in the shapes on which graph algorithms tend to be slow."""

import numpy as np
from numpy.typing import NDArray

Edges = NDArray[np.int32]


def roads(side: int) -> Edges:
    """A square grid, with a length from 1 to 99 after each edge. Its paths are long."""
    ids = np.arange(side * side, dtype=np.int32).reshape(side, side)
    tails = np.concatenate([ids[:, :-1].ravel(), ids[:-1].ravel()])
    heads = np.concatenate([ids[:, 1:].ravel(), ids[1:].ravel()])
    lengths = np.random.default_rng(0).integers(1, 100, len(tails), np.int32)
    return np.column_stack([tails, heads, lengths])


def star(leaves: int) -> Edges:
    """At distance 2, each vertex needs a colour of its own."""
    return np.column_stack([np.zeros(leaves, np.int32), np.arange(1, leaves + 1, dtype=np.int32)])


def ring(vertices: int) -> Edges:
    """One cycle. A search along it has a level for each vertex."""
    ids = np.arange(vertices, dtype=np.int32)
    return np.column_stack([ids, np.roll(ids, -1)])


def shuffled(edges: Edges) -> Edges:
    """The same graph, with ids that say nothing of where a vertex lies."""
    ids = np.random.default_rng(0).permutation(edges[:, :2].max() + 1).astype(np.int32)
    return np.column_stack([ids[edges[:, :2]], edges[:, 2:]])
