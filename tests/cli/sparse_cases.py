"""Sparse matrices and graphs for the tests, and SciPy's answers for them."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse import csgraph


def save(name, matrix):
    sp.save_npz(name, sp.csr_matrix(matrix), compressed=False)
    return name


def poisson(side):
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
    return sp.kronsum(sp.kronsum(line, line), line).tocsr()


def scattered(shape, entries, dtype=np.float64, seed=0):
    dice = np.random.default_rng(seed)
    values = dice.uniform(-1, 1, entries)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * dice.uniform(-1, 1, entries)
    places = tuple(dice.integers(0, side, entries) for side in shape)
    return sp.csr_matrix((values.astype(dtype), places), shape)


def dominant(a, hermitian):
    """`a` with a diagonal that makes it regular, and positive definite if it is Hermitian."""
    if hermitian:
        a = a + a.conj().T
    return (a + sp.diags(0.1 + 1.1 * abs(a).sum(axis=1).A1)).astype(a.dtype).tocsr()


def residual(a, x, b):
    wide = a.astype(np.result_type(a.dtype, np.float64))
    return np.max(np.linalg.norm(b - wide @ x, axis=0) / np.linalg.norm(b, axis=0))


def skewed_edges(vertices, count, seed=0):
    """A few vertices have most edges. There are loops, repeats, and ids that are not used."""
    dice = np.random.default_rng(seed)
    ends = (vertices * dice.random((count, 2)) ** 3).astype(np.int64)
    return dice.permutation(2 * vertices)[ends]


class Reference:
    """A graph, by the ids that its edges use."""

    def __init__(self, edges, undirected=False):
        self.ids, ends = np.unique(edges, return_inverse=True)
        ends = tuple(ends.reshape(-1, 2).T)
        a = sp.csr_matrix((np.ones(len(edges)), ends), (len(self.ids),) * 2)
        self.a = (a + a.T if undirected else a).sign()

    def column(self, name, header, dtype=np.int64):
        with open(name) as file:
            assert file.readline() == f"vertex,{header}\n"
            rows = np.loadtxt(file, [("id", self.ids.dtype), ("it", dtype)], delimiter=",", ndmin=1)
        np.testing.assert_array_equal(rows["id"], self.ids)
        return rows["it"]

    def levels(self, source):
        start = np.searchsorted(self.ids, source)
        levels = csgraph.dijkstra(self.a, indices=start, unweighted=True)
        return np.where(np.isinf(levels), -1, levels).astype(int)

    def ranks(self, damping=0.85, restarts=1.0):
        degrees = self.a.getnnz(axis=1)
        ranks = np.full(len(degrees), 1 / len(degrees))
        shares = restarts / np.sum(restarts * np.ones(len(ranks)))
        for _ in range(150):
            spread = (1 - damping + damping * ranks[degrees == 0].sum()) * shares
            ranks = spread + damping * (self.a.T @ (ranks / np.maximum(degrees, 1)))
        return ranks

    def components(self, connection="weak"):
        labels = csgraph.connected_components(self.a, connection=connection)[1]
        return self.ids[np.unique(labels, return_index=True)[1][labels]]

    def conflicts(self, distance=1):
        """Who may not share a colour, and the simple degrees."""
        near = (self.a + self.a.T + sp.eye(len(self.ids))).tocsr()
        degrees = near.getnnz(axis=1)
        near = near @ near if distance == 2 else near
        return (sp.triu(near, 1) + sp.tril(near, -1)).tocsr(), degrees

    def is_proper(self, colors, distance=1):
        rows, cols = self.conflicts(distance)[0].nonzero()
        return colors.min() >= 0 and np.all(colors[rows] != colors[cols])

    def first_fit(self, distance=1):
        return first_fit(*self.conflicts(distance))


def first_fit(conflicts, degrees):
    colors = np.full(len(degrees), -1)
    for vertex in np.argsort(-degrees, kind="stable"):
        taken = colors[conflicts.indices[conflicts.indptr[vertex] : conflicts.indptr[vertex + 1]]]
        colors[vertex] = np.bincount(taken + 1, minlength=len(taken) + 2)[1:].argmin()
    return colors


def grid_edges(side, reach=1):
    """Each point of a square grid leads to the next `reach` points to its right and below it."""
    ids = np.arange(side * side).reshape(side, side)
    pairs = [(each[:, :-n], each[:, n:]) for n in range(1, reach + 1) for each in (ids, ids.T)]
    return np.vstack([np.column_stack([tails.ravel(), heads.ravel()]) for tails, heads in pairs])


def strong_components(edges):
    return Reference(edges).components("strong")
