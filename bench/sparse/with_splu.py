"""Solves A x = A 1 with SciPy's splu, and prints the seconds of factoring and solving alone."""

import json
import sys
import time

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

if __name__ == "__main__":
    a = sp.load_npz(sys.argv[1]).tocsc()
    b = a @ np.ones(a.shape[0])
    began = time.perf_counter()
    x = splu(a).solve(b)
    print(json.dumps({"seconds": time.perf_counter() - began, "error": abs(x - 1).max()}))
