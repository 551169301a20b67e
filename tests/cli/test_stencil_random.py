"""OUTCORE_SEEDS=N tries N programs in place of the usual few."""

import os

import numpy as np
import pytest
from random_stencil import RandomStencil, shifted
from test_stencil import stencil


@pytest.mark.parametrize("seed", range(int(os.environ.get("OUTCORE_SEEDS", 16))))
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


@pytest.mark.parametrize("seed", range(int(os.environ.get("OUTCORE_SEEDS", 3))))
def test_fields_that_stream_in_place_are_numpys_shifted_ones(outcore, seed):
    dice = np.random.default_rng(seed)
    shape = [(19, 23, 37), (40, 2100), (21, 18, 33)][seed % 3]
    offsets = dice.choice([-3, -1, -1, 0, 1, 1, 2], (6, len(shape)))
    rules = dice.choice(["periodic"] * 3 + ["value(0.25)"] * 2 + ["mirror"], len(shape))
    reads = [f"f{{{q}}}{offset.tolist()}" for q, offset in enumerate(offsets)]
    updates = [f"f{{{q}}}' = {reads[q]} / 2 + {reads[q - 1]} / 2" for q in range(6)]
    text = f"""grid {str(shape)[1:-1]} f64; field f{{q in 6}} = 0; boundary f {", ".join(rules)}
        stage {{ {"; ".join(updates)} }}
        record top = max(f{{1}}); record one = f{{2}} at {(3,) * len(shape)}"""
    f, top, one = dice.random((6, *shape)), [], []
    words = "--in", f"f={outcore.save('f0.npy', f)}", "--out", "f=f.npy"
    words += "--out", "top=top.npy", "--out", "one=one.npy"
    for _ in range(22):
        moved = [shifted(f[q], [(rule, rule) for rule in rules], offsets[q]) for q in range(6)]
        f = np.array(moved) / 2 + np.roll(moved, 1, axis=0) / 2
        top.append(f[1].max())
        one.append(f[2][(3,) * len(shape)])
    for options in ("--depth", 22), ("--tile", 17 if len(shape) == 3 else 300, "--depth", 5):
        stencil(outcore, text, 22, *words, *options)
        for name, expected in ("f", f), ("top", top), ("one", one):
            np.testing.assert_array_equal(np.load(f"{name}.npy"), expected, text)
