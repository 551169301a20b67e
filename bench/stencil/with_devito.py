"""Three of the stencils beside this file in Devito, with OpenMP and autotuning.

Usage: with_devito.py heat2d|heat3d|wave3d SIDE STEPS. It prints the seconds that the steps alone
took, once compiled and tuned, and the sum of the field.
"""

import json
import sys

import numpy as np
from devito import Eq, Function, Grid, Operator, SubDomain, TimeFunction, configuration


def main(name: str, side: int, steps: int) -> None:
    configuration["language"] = "openmp"
    configuration["log-level"] = "PERF"
    wave = name == "wave3d"
    axes, edge = 2 if name == "heat2d" else 3, 4 if wave else 1
    inner = type(
        "Inner",
        (SubDomain,),
        {"name": "inner", "define": lambda _, all: dict.fromkeys(all, ("middle", edge, edge))},
    )
    grid = Grid(shape=(side,) * axes, extent=(side - 1.0,) * axes)
    u = TimeFunction(name="u", grid=grid, space_order=2 * edge, time_order=1 + wave)
    sine = np.sin(np.pi * np.arange(side) / (side - 1))
    for i in range(side):
        u.data[:, i] = sine[i] * (sine if axes == 2 else np.outer(sine, sine))
    if wave:
        c = Function(name="c", grid=grid, space_order=0)
        c.data[:] = (0.04 + 0.04 * np.arange(side) / side)[:, None, None]
        new = 2 * u - u.backward + c * u.laplace
    else:
        new = u + (0.2 if axes == 2 else 0.1) * u.laplace
    operator = Operator(Eq(u.forward, new, subdomain=inner(grid=grid)), subs=grid.spacing_map)
    # It tunes on a copy of the data, and its summary times the run that follows.
    summary = operator.apply(time_m=0, time_M=steps - 1, autotune=("aggressive", "preemptive"))
    total = u.data[steps % (2 + wave)].sum(dtype=np.float64)
    print(json.dumps({"steps_s": sum(part.time for part in summary.values()), "sum": float(total)}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
