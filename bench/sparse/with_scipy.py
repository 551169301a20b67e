"""Reads a Matrix Market file with SciPy, and prints the seconds of that call alone."""

import json
import sys
import time

import scipy
from scipy.io import mmread

if __name__ == "__main__":
    began = time.perf_counter()
    matrix = mmread(sys.argv[1])
    seconds = time.perf_counter() - began
    size = {"n": matrix.shape[0], "nonzeros": matrix.tocsr().nnz}
    print(json.dumps({"seconds": seconds, "version": scipy.__version__, **size}))
