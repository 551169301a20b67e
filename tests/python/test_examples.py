"""The examples, at several times their budgets, beside plain NumPy and SciPy."""

from pathlib import Path

import numpy as np
import scipy.linalg

EXAMPLES = f"import sys; sys.path.append({str(Path(__file__).parents[2] / 'examples')!r})\n"
DICE = np.random.default_rng(0)


def test_the_fft(added_mib):
    cube = DICE.random((203, 180, 256))  # 143 MiB, once complex.
    np.save("cube.npy", cube)
    assert (
        added_mib(EXAMPLES + "from fft3d import fft3d", "fft3d('cube.npy', 'f.npy', '48M')") <= 48
    )
    assert abs(np.load("f.npy") - np.fft.fftn(cube)).max() < 1e-8


def test_the_non_negative_factors(added_mib):
    v = DICE.random((8000, 4)) @ DICE.random((4, 1500))  # 92 MiB.
    np.save("v.npy", v)
    call = "nmf('v.npy', ['w.npy', 'h.npy'], 4, 10, '40M')"
    assert added_mib(EXAMPLES + "from nmf import nmf; import numpy.random", call) <= 40
    dice = np.random.default_rng(0)
    w, h = dice.random((8000, 4)), dice.random((4, 1500))
    for _ in range(10):
        w *= v @ h.T / (w @ h @ h.T)
        h *= w.T @ v / (w.T @ w @ h)
    np.testing.assert_allclose(np.load("w.npy"), w, rtol=1e-9)
    np.testing.assert_allclose(np.load("h.npy"), h, rtol=1e-9)


def test_the_gaussian_process(added_mib):
    x, queries = DICE.random((4500, 2)), DICE.random((600, 2))  # A kernel matrix of 154 MiB.
    y = np.sin(6 * x[:, 0]) * x[:, 1] + 0.1 * DICE.standard_normal(len(x))
    np.savez("data.npz", x, y, queries)
    setup = (
        EXAMPLES + "from gaussian_process import predict; data = list(np.load('data.npz').values())"
    )
    assert added_mib(setup, "np.save('out.npy', predict(*data, '48M'))") <= 48

    def kernel(a, b):
        return np.exp(((a * a).sum(1)[:, None] - 2 * a @ b.T + (b * b).sum(1)) / -0.18)

    cross = kernel(x, queries)
    weights = scipy.linalg.solve(kernel(x, x) + 0.01 * np.eye(len(x)), cross, assume_a="pos")
    expected = np.column_stack([y @ weights, 1 - (cross * weights).sum(0)])
    np.testing.assert_allclose(np.load("out.npy"), expected, atol=1e-8)
