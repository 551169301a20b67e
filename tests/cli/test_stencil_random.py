"""OUTCORE_SEEDS=N tries N programs in place of the usual few."""

import os

import pytest
from random_stencil import RandomStencil


@pytest.mark.parametrize("seed", range(int(os.environ.get("OUTCORE_SEEDS", 24))))
def test_any_tiling_gives_the_interpreters_fields_and_the_same_bits(outcore, seed):
    program = RandomStencil(seed, steps=1 + seed % 11)
    whole, _ = program.run(outcore, "--device", "cpu")
    program.check(whole)
    thin = program.pick([2, 3, 4, 5]) + 2 * (len(program.shape) == 3)
    thin *= 1 + max(program.shape) // 300 * 9
    for tile, device in (thin, "cpu"), (program.pick([7, 16, 19, 33]), "emulated:2"):
        options = "--tile", tile, "--depth", program.pick([1, 2, 3, 4]), "--device", device
        tiled, _ = program.run(outcore, *options, "--threads", program.pick([1, 3]))
        for name, values in whole.items():
            assert tiled[name].tobytes() == values.tobytes(), (name, options, program.text)
