"""The vortex of examples/stencil/d3q19.stencil in lbmpy, with OpenMP and vector instructions.

Usage: with_lbmpy.py pull|aa SIDE STEPS. `pull` is lbmpy's default, with two lattices, and `aa`
streams in place. It prints the seconds that the steps alone took, and the sum of the flow's speed.
"""

import json
import sys
import time
from collections.abc import Callable

import numpy as np
import pystencils
from lbmpy import LBMConfig, LBMOptimisation, LBStencil, Method, Stencil, create_lb_function
from lbmpy.advanced_streaming import LBMPeriodicityHandling, get_timesteps
from lbmpy.macroscopic_value_kernels import macroscopic_values_getter, macroscopic_values_setter
from pystencils.jit.cpu import CompilerInfo, CpuJit


def main(pattern: str, side: int, steps: int) -> None:
    u0, a = 0.08, 2 * np.pi / side
    stencil, phases = LBStencil(Stencil.D3Q19), get_timesteps(pattern)
    data = pystencils.create_data_handling((side,) * 3, periodicity=True, default_layout="fzyx")
    names = ["f", "g"] if pattern == "pull" else ["f"]
    lattices = [data.add_array(name, 19, dtype=np.float32, alignment=64) for name in names]
    u = data.add_array("u", 3, dtype=np.float32).center_vector
    for name in "u", *names:
        data.fill(name, 0.0, ghost_layers=True)

    # Debian has its older NumPy's headers among Python's own, where they would be found first.
    compiler = CompilerInfo.get_default(extra_cxxflags=[f"-I{np.get_include()}"])
    plain = pystencils.CreateKernelConfig(default_dtype="float32", jit=CpuJit(compiler))
    plain.cpu.openmp.enable = True
    fast = plain.copy()
    fast.target = pystencils.Target.auto_cpu()
    fast.cpu.vectorize.enable = fast.cpu.vectorize.assume_inner_stride_one = True
    kernels = [
        create_lb_function(
            lbm_config=LBMConfig(
                stencil=stencil,
                method=Method.SRT,
                relaxation_rate=1 / (3 * u0 / a / 400 + 0.5),
                compressible=True,
                streaming_pattern=pattern,
                timestep=phase,
            ),
            lbm_optimisation=LBMOptimisation(
                symbolic_field=lattices[0], symbolic_temporary_field=lattices[-1], cse_global=True
            ),
            config=fast,
        )
        for phase in phases
    ]

    def convert(direction: Callable[..., object], density: float | None, done: int) -> None:
        after = {
            "streaming_pattern": pattern,
            "previous_timestep": phases[(done - 1) % len(phases)],
        }
        rule = direction(kernels[0].method, density, u, lattices[0], **after)
        data.run_kernel(pystencils.create_kernel(rule, plain).compile())

    x, y, z = np.ix_(*[a * np.arange(-1, side + 1, dtype=np.float32)] * 3)
    data.cpu_arrays["u"][..., 1] = u0 * np.cos(x) * np.sin(y) * np.cos(z)
    data.cpu_arrays["u"][..., 2] = -u0 * np.cos(x) * np.cos(y) * np.sin(z)
    convert(macroscopic_values_setter, 1.0, 0)
    wrap = LBMPeriodicityHandling(stencil, data, "f", streaming_pattern=pattern)

    began = time.perf_counter()
    for step in range(steps):
        wrap(phases[(step - 1) % len(phases)])
        data.run_kernel(kernels[step % len(phases)])
        if pattern == "pull":
            data.swap(*names)
    seconds = time.perf_counter() - began

    convert(macroscopic_values_getter, None, steps)
    speed = np.linalg.norm(data.cpu_arrays["u"][1:-1, 1:-1, 1:-1], axis=-1)
    print(json.dumps({"steps_s": seconds, "sum": float(speed.sum(dtype=np.float64))}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
