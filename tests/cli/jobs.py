"""A small job of each workload that does not fit in its least budget, and what it gives."""

from pathlib import Path

import matrices
import numpy as np
import scipy.sparse as sp
from conftest import ROOT
from sparse_cases import dominant, grid_edges, poisson, save, scattered, skewed_edges

STENCILS = ROOT / "examples" / "stencil"
HEAT = ROOT / "bench" / "stencil" / "heat3d.stencil"


def solve(outcore, a):
    b = outcore.save("b.npy", matrices.random((len(a), 2), seed=1))
    return "solve", outcore.save("a.npy", a), b, "--tile", 200, "-o", "out/x.npy"


def indefinite(outcore):
    """Cholesky fails half way, and LU takes over."""
    a = matrices.positive_definite(1400)
    a[700, 701] = a[701, 700] = 10 * a[700, 700]
    return solve(outcore, a)


def matmul(outcore):
    a = outcore.save("a.npy", matrices.random((1700, 1100)))
    b = outcore.save("b.npy", matrices.random((1100, 1500), seed=1))
    return "matmul", a, b, "--tile", 256, "-o", "out/c.npy"


def text(outcore):
    outcore.ok("generate", "poisson3d", 11, "-o", "a.mtx")
    return "solve", "a.mtx", "--method", "cholesky", "--tile", 128, "-o", "out/x.mtx.gz"


def apsp(outcore):
    lengths = outcore.save("w.npy", matrices.lengths(1300))
    return "graph", "apsp", lengths, "--tile", 200, "-o", "out/d.npy"


def heat(outcore):
    return "stencil", HEAT, "--set", "n=432", "--steps", 6, "--tile", 108, "--depth", 2


def heat_in_files(outcore):
    field = outcore.save("u.npy", np.random.default_rng(0).random((60,) * 3, np.float32))
    files = "--in", f"u={field}", "--out", "u=out/u.npy"
    return "stencil", HEAT, "--set", "n=60", "--steps", 300, "--tile", 30, "--depth", 2, *files


def waves(outcore):
    files = "--out", "p=out/p.png", "--out", "gather=out/gather.npy", "--every", 60
    return "stencil", STENCILS / "acoustic.stencil", "--steps", 200, "--tile", 120, *files


def frames(ending):
    def job(outcore):
        text = """frames m backwards; grid like m f32; field u = 0; boundary u periodic
            stage { u' = u[1,1] + m }
            record whole = u at (:, :); record total = sum(u)\n"""
        m = outcore.save("m.npy", np.random.default_rng(0).random((60, 130, 130), np.float32))
        files = "--in", f"m={m}", "--out", "whole=out/whole.npy", "--out", "total=out/total.npy"
        program = outcore.write("s.stencil", text + ending)
        return "stencil", program, "--steps", 60, "--tile", 70, "--depth", 3, *files

    return job


def circuit(outcore):
    dice = np.random.default_rng(0)
    lines = ['OPENQASM 2.0; include "qelib1.inc"; qreg q[23];']
    for _ in range(5):
        lines += [f"u3({dice.random()},{dice.random()},1) q[{n}];" for n in range(23)]
        lines += [f"cx q[{a}],q[{b}];" for a, b in dice.permutation(23)[1:].reshape(-1, 2)]
    questions = "--shots", 100, "--seed", 1, "--expect", "X21,Z0", "--state", "out/state.npy"
    return "circuit", outcore.write("c.qasm", "\n".join(lines)), "--tile", 18, *questions


def cg(outcore):
    return "solve", save("a.npz", poisson(70)), "--tol", 1e-2, "--tile", 20_000, "-o", "out/x.npy"


def gmres(outcore):
    a = save("a.npz", dominant(scattered((60_000, 60_000), 1_500_000), hermitian=False))
    method = "--method", "gmres", "--restart", 3, "--preconditioner", "ilu"
    return "solve", a, *method, "--tile", 8000, "-o", "out/x.npy"


def sparse_factors(outcore):
    """Cholesky fails near its end, and LDLT takes over."""
    a = poisson(24) - 0.1 * sp.eye(24**3)
    return "solve", save("a.npz", a), "--method", "sparse", "--tile", 160, "-o", "out/x.npy"


def sparse_matmul(outcore):
    a = save("a.npz", scattered((50_000, 40_000), 1_500_000))
    b = outcore.save("b.npy", matrices.random((40_000, 20)))
    return "matmul", a, b, "--tile", 8000, "-o", "out/c.npy"


def graph(algorithm, *options):
    def job(outcore):
        edges = outcore.save("g.npy", skewed_edges(60_000, 1_200_000))
        return "graph", algorithm, edges, "--tile", 8000, "-o", "out/out.csv", *options

    return job


def roads(outcore):
    """Their ids are shuffled, so at a small budget the search renumbers them."""
    dice = np.random.default_rng(0)
    edges = dice.permutation(40_000)[grid_edges(200, reach=6)]
    table = outcore.save("g.npy", np.column_stack([edges, dice.integers(1, 99, len(edges))]))
    return "graph", "sssp", table, "--undirected", "-o", "out/out.csv"


def convert(outcore):
    return "convert", outcore.save("g.npy", skewed_edges(60_000, 900_000)), "-o", "out/g"


def scan(side, *options):
    def job(outcore):
        cone = "--source-distance", 3 * side, "--detector-distance", 4 * side
        outcore.ok("generate", "phantom", side, "--views", 40, *cone, "-o", "scan.npy")
        return "reconstruct", "scan.npy", *cone, "--tile", 16, "-o", "out/v.npy", *options

    return job


JOBS = {
    "cholesky": lambda outcore: solve(outcore, matrices.positive_definite(2000)),
    "lu": indefinite,
    "matmul": matmul,
    "text": text,
    "apsp": apsp,
    "generate": lambda _: ("generate", "spd", 1800, "--tile", 200, "-o", "out/a.npy"),
    "heat": heat,
    "heat in files": heat_in_files,
    "waves": waves,
    "frames": frames(""),
    "frames until a stop": frames("stop when total > 3.9e5"),
    "circuit": circuit,
    "cg": cg,
    "gmres": gmres,
    "sparse factors": sparse_factors,
    "sparse matmul": sparse_matmul,
    "bfs": graph("bfs", "--undirected"),
    "sssp": roads,
    "scc": graph("scc"),
    "pagerank": graph("pagerank"),
    "components": graph("components", "--vertices", "out/vertices.npy"),
    "color": graph("color"),
    "convert": convert,
    "fdk": scan(160, "--remove-rings"),
    "cgls": scan(64, "--method", "cgls", "--iterations", 1),
    "rmat": lambda _: ("generate", "rmat", 14, "-o", "out/g.txt.gz"),
}


def prepare(outcore, name):
    Path("out").mkdir()
    return JOBS[name](outcore)


def take_results(outcome):
    """Removes the files that it returns."""
    files = sorted(path for path in Path("out").rglob("*") if path.is_file())
    results = outcome.result, [(path, hash(path.read_bytes())) for path in files]
    for path in files:
        path.unlink()
    return results
