import numpy as np
from scipy.sparse.csgraph import csgraph_from_dense, floyd_warshall

TYPES = [np.float32, np.float64, np.complex64, np.complex128]
MIB = 1 << 20


def random(shape, dtype=np.float64, seed=0):
    generator = np.random.default_rng(seed)
    values = generator.standard_normal(shape)
    if np.issubdtype(dtype, np.complexfloating):
        values = values + 1j * generator.standard_normal(shape)
    return values.astype(dtype)


def positive_definite(n, dtype=np.float64):
    """Hermitian only to rounding, as a product comes out."""
    a = random((n, n), dtype)
    return ((a * np.linspace(1, 2, n).astype(dtype)) @ a.conj().T / n + np.eye(n)).astype(dtype)


def indefinite(n, dtype=np.float64):
    a = random((n, n), dtype)
    return a + a.conj().T


def saddle_point(n, dtype=np.float64):
    """Both diagonal blocks are zero, and so is each leading minor but the last. n is even."""
    coupling, zeros = random((n // 2, n // 2), dtype), np.zeros((n // 2, n // 2), dtype)
    return np.block([[zeros, coupling], [coupling.conj().T, zeros]])


def with_condition(n, condition, symmetric):
    u = np.linalg.qr(random((n, n), seed=1))[0]
    v = u if symmetric else np.linalg.qr(random((n, n), seed=2))[0]
    return (u * np.geomspace(1, 1 / condition, n)) @ v.T


def backward_error(a, x, b):
    a, x, b = (np.asarray(m, np.complex128).reshape(len(a), -1) for m in (a, x, b))
    scale = np.abs(a).sum(axis=1).max() * np.abs(x).max(axis=0) + np.abs(b).max(axis=0)
    return (np.abs(b - a @ x).max(axis=0) / scale).max()


def lengths(n, dtype=np.float64, seed=0):
    """Whole numbers, so that sums are exact. Some are negative, but no cycle is; none is zero."""
    generator = np.random.default_rng(seed)
    heights = generator.integers(0, 40, n)
    values = generator.integers(1, 100, (n, n)) + heights[:, None] - heights
    return np.where((generator.random((n, n)) < 3 / n) & (values != 0), values, np.inf).astype(
        dtype
    )


def distances(weights, directed=True):
    """SciPy's answer, where only infinity is no edge."""
    graph = csgraph_from_dense(np.asarray(weights, np.float64), null_value=np.inf)
    return floyd_warshall(graph, directed=directed)


def as_complex(value):
    return complex(*value) if isinstance(value, list) else value
