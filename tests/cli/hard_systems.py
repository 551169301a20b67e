"""The kinds of sparse systems that engineers bring, for the tests and the benchmarks."""

import itertools

import numpy as np
import scipy.sparse as sp


def differences(cells, walls=True):
    """From `cells` values to the faces between them, and with `walls` to the two outer ones."""
    across = sp.diags([-1.0, 1.0], [-1, 0], (cells + 1, cells), format="csr")
    return across if walls else across[1:-1]


def gradient(shape, walls=True):
    def along(axis):
        before, after = (int(np.prod(part)) for part in (shape[:axis], shape[axis + 1 :]))
        return sp.kron(sp.kron(sp.eye(before), differences(shape[axis], walls)), sp.eye(after))

    return sp.vstack([along(axis) for axis in range(len(shape))], "csr")


def laplacian(*shape, walls=True):
    """Without `walls` it is singular."""
    slopes = gradient(shape, walls)
    return (slopes.T @ slopes).tocsr()


def diffusion(side, contrast=1e8):
    """A cube whose blocks of 3³ cells each conduct either well or badly."""
    blocks = np.random.default_rng(0).random((-(-side // 3),) * 3) < 0.3
    cells = np.kron(np.where(blocks, contrast, 1), np.ones((3, 3, 3)))[:side, :side, :side]
    slopes = gradient((side,) * 3)
    faces = 1 / (abs(slopes) @ (1 / cells.ravel()))
    return (slopes.T @ sp.diags(faces) @ slopes).tocsr()


def helmholtz(*shape, points_per_wave=10, absorbs=True):
    """With absorbing boundaries it is complex symmetric, and otherwise real and indefinite."""
    k = 2 * np.pi / points_per_wave
    inner = laplacian(*shape, walls=False)
    boundary = laplacian(*shape) - inner
    return (inner + (-1j * k if absorbs else 1) * boundary - k**2 * sp.eye(inner.shape[0])).tocsr()


def convection(*shape, speed=3):
    """Central differences, which are far from dominant at this speed."""
    size = int(np.prod(shape))
    drift = sp.kron(sp.diags([-0.5, 0.5], [-1, 1], (shape[0],) * 2), sp.eye(size // shape[0]))
    return (laplacian(*shape) + speed * drift).tocsr()


def stokes(*shape, viscosity=1.0, pins_pressure=True):
    """A staggered grid in a closed box. Unless one pressure is left out, it is singular."""
    shapes = (np.subtract(shape, step) for step in np.eye(len(shape), dtype=int))
    friction = viscosity * sp.block_diag([laplacian(*faces) for faces in shapes])
    slopes = gradient(shape, walls=False)[:, 1 if pins_pressure else 0 :]
    return sp.bmat([[friction, slopes], [slopes.T, None]], "csr")


def elasticity(*shape, poisson_ratio=0.3):
    """Trilinear bricks between points of that shape, clamped on the first face."""
    mu = 1 / (2 + 2 * poisson_ratio)
    lame = 2 * mu * poisson_ratio / (1 - 2 * poisson_ratio)

    def integral(points, on_left, on_right):
        """Of the products of two hat functions, either of which may be differentiated."""
        slope = differences(points, walls=False)
        mean = abs(slope) / 2
        product = (slope if on_left else mean).T @ (slope if on_right else mean)
        return product if on_left or on_right else product + slope.T @ slope / 12

    def term(i, j):
        x, y, z = (integral(points, i == axis, j == axis) for axis, points in enumerate(shape))
        return sp.kron(sp.kron(x, y), z)

    total = sp.kron(mu * (term(0, 0) + term(1, 1) + term(2, 2)), sp.eye(3))
    for i, j in itertools.product(range(3), repeat=2):
        place = sp.coo_matrix(([1.0], ([i], [j])), (3, 3))
        total = total + sp.kron(lame * term(i, j) + mu * term(j, i), place)
    free = slice(3 * shape[1] * shape[2], None)
    return total.tocsr()[free, free]


def componentwise_error(a, x, b):
    """The largest |b - A x| / (|A| |x| + |b|)."""
    terms = abs(a) @ abs(x) + abs(b)
    return np.max(abs(b - a @ x) / np.where(terms > 0, terms, 1))
