"""Known answers, files and budgets. Random programs are in test_stencil_random.py."""

import re
import shutil
import struct
import subprocess
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import ROOT
from matrices import MIB

EXAMPLES = sorted((ROOT / "examples" / "stencil").glob("*.stencil"))

HEAT = """
param n = 257, r = 0.2
require r <= 0.25, "unstable: lower r"
grid n, n f32
field u = sin(pi * i / (n - 1)) * sin(pi * j / (n - 1))
stage [1:-1, 1:-1] {
  u' = u + r * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4 * u)
}
"""
WAVE = """
param h = 10, dt = 0.001, f = 15
input vp
grid like vp f32
require max(vp) * dt / h < 0.45 && min(vp) > 0, "unstable"
field p = 0
boundary p value(0)
stage { p' = 2 * p - prev(p) + (vp * dt / h)^2 * laplace(p, 8) }
inject p at (ni / 2, nj / 2, nk / 2) += (vp * dt)^2 / h^3 * ricker(step * dt - 0.1, f)
record trace = p at (ni / 2, nj / 2, nk * 94 / 128)
"""


def stencil(outcore, text, steps, *options):
    return outcore.ok("stencil", outcore.write("s.stencil", text), "--steps", steps, *options)


def field(outcore, text, steps, *options):
    stencil(outcore, text, steps, "--out", "u=u.npy", *options)
    return np.load("u.npy")


def test_heat_decays_at_the_known_rate(outcore):
    result = stencil(outcore, HEAT, 2000, "--out", "u=u.npy").result
    u = np.load("u.npy")
    assert u[128, 128] == pytest.approx(0.886494209, abs=1e-5)
    assert (result["steps"], result["cells"], u.dtype) == (2000, 257**2, np.float32)
    summary = {"min": u.min(), "max": u.max(), "sum": u.sum(dtype=np.float64)}
    assert result["fields"] == {"u": pytest.approx(summary, rel=1e-12)}


def test_a_shot_gives_the_greens_function(outcore):
    vp = outcore.save("vp.npy", np.full((128, 128, 128), 2000, np.int16))
    stencil(outcore, WAVE, 330, "--in", f"vp={vp}", "--out", "trace=t.npy")
    trace = np.load("t.npy")
    phase = (np.pi * 15 * (np.arange(1, 331) * 0.001 - 0.1 - 300 / 2000)) ** 2
    exact = (1 - 2 * phase) * np.exp(-phase) / (4 * np.pi * 300)
    assert np.linalg.norm(trace - exact) < 0.02 * np.linalg.norm(exact)
    assert trace.max() == pytest.approx(2.6526e-4, rel=0.02)


def test_a_yee_eigenmode_follows_the_discrete_dispersion_relation(outcore):
    n, dt, steps = 60, 0.5, 500
    a, b = 2 * np.pi / n, 3 * np.pi / n
    turn = 2 * np.arcsin(dt * np.hypot(np.sin(a / 2), np.sin(b / 2)))
    text = f"""
    param dt = {dt}, a = {a}, b = {b}
    grid {n + 1}, {n + 1} f64
    field u = sin(a * i) * sin(b * j)
    field hx = inside(0, 1) ? dt / 2 * (u[0,1] - u) : 0
    field hy = inside(1, 0) ? -dt / 2 * (u[1,0] - u) : 0
    stage [:, :-1] {{ hx' = hx - dt * (u[0,1] - u) }}
    stage [:-1, :] {{ hy' = hy + dt * (u[1,0] - u) }}
    stage [1:-1, 1:-1] {{ u' = u + dt * (hy - hy[-1,0] - hx + hx[0,-1]) }}
    """
    mode = np.outer(np.sin(a * np.arange(n + 1)), np.sin(b * np.arange(n + 1)))
    np.testing.assert_allclose(field(outcore, text, steps), mode * np.cos(turn * steps), 0, 1e-10)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2^-1 + 1e-1 + .25", 0.85),
        ("1 - 2 - 3", -4),
        ("7 / 2 * 2 + 7 % 4", 10),
        ("1 + 2 < 4 == 1", 1),
        ("!0 + (0 || 3) + (2 && 0)", 2),
        ("0 ? 1 : 0 ? 2 : 3", 3),
        ("max(1, 5, 2) + floor(-0.5) + atan2(0, -1) / pi", 5),
        ("sum(q in 3, q > 0 ? t{q - 1} : 10)", 13),
        ("ricker(0, 5) + exp(log(3))", 4),
    ],
)
def test_constants_follow_cs_precedence(outcore, expression, value):
    text = f"""table t = [1, 2]
    param expected = 0
    require abs(({expression}) - expected) < 1e-12
    grid 1 f64
    field u = 0
    """
    stencil(outcore, text, 0, "--dry-run", "--set", f"expected={value}")
    outcore.fails(2, "stencil", "s.stencil", "--steps", 0, saying="s.stencil:3:5: this requirement")


def test_functions_of_data_agree_with_numpy(outcore):
    x = np.random.default_rng(0).uniform(0.1, 3, 100)
    text = """
    input x
    grid like x f64
    field u{q in 3} = (q == 0 ? sin(x) + cos(x) * exp(x) - log(x) + x^-3 + 2^x
      : q == 1 ? atan2(x, 1 - x) + floor(x) + x % 0.7 + max(x, 1)
      : (x > 1 && x < 2) + !(x <= 1 || x == 5))
    """
    expected = [
        np.sin(x) + np.cos(x) * np.exp(x) - np.log(x) + x**-3 + 2**x,
        np.arctan2(x, 1 - x) + np.floor(x) + x % 0.7 + np.maximum(x, 1),
        1.0 * ((x > 1) & (x < 2)) + (x > 1),
    ]
    found = field(outcore, text, 0, "--in", f"x={outcore.save('x.npy', x.astype('>f8'))}")
    np.testing.assert_allclose(found, expected, 1e-13)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vector_functions_hold_for_any_size_whatever_their_neighbours(outcore, dtype):
    dice = np.random.default_rng(0)
    x = (dice.normal(size=999) * 10 ** dice.uniform(-3, 12, 999)).astype(dtype)
    text = f"""input x; grid like x f{8 * x.itemsize}
        field u{{q in 5}} = (q == 0 ? sin(x) : q == 1 ? exp(-abs(x)) : q == 2 ? tanh(x)
          : q == 3 ? cos(i^5) : x % 0.375)"""
    found = field(outcore, text, 0, "--in", f"x={outcore.save('x.npy', x)}")
    powers = np.arange(999) ** 5
    expected = np.sin(x), np.exp(-abs(x)), np.tanh(x), np.cos(powers)
    np.testing.assert_allclose(found[:4], expected, 8 * np.finfo(dtype).eps, np.finfo(dtype).tiny)
    np.testing.assert_array_equal(found[4], np.fmod(x, dtype(0.375)))
    tiled = field(outcore, text, 0, "--in", "x=x.npy", "--tile", 7)
    assert tiled.tobytes() == found.tobytes()


def test_a_grid_thinner_than_the_stencil_folds_as_numpy_pads(outcore):
    u = np.random.default_rng(0).random((2, 1, 3))
    text = "grid 2, 1, 3 f64\nfield u = 0\nboundary u mirror, periodic, periodic\n"
    text += "stage { u' = u[5,-2,7] }"
    found = field(outcore, text, 1, "--in", f"u={outcore.save('u0.npy', u)}")
    padded = np.pad(u, ((0, 5), (0, 0), (0, 0)), "symmetric")
    np.testing.assert_array_equal(found, np.roll(padded[5:], -7, 2))


def test_a_bare_family_is_all_its_members(outcore):
    text = "grid 4 f32\nfield u{q in 2} = q + 2 * i\nboundary u periodic\nstage { u' = u[1] }"
    np.testing.assert_array_equal(field(outcore, text, 1), [[2, 4, 6, 0], [3, 5, 7, 1]])


def test_each_source_has_its_own_column_of_a_series(outcore):
    text = "grid 9 f64\nseries w\npoints at\nfield u = 0\ninject u at at += w"
    w = outcore.save("w.npy", np.arange(10.0).reshape(5, 2))
    words = "--in", f"w={w}", "--in", f"at={outcore.save('at.npy', [[7], [1.25]])}", "--tile", 2
    np.testing.assert_array_equal(field(outcore, text, 5, *words)[[7, 1, 2]], [20, 18.75, 6.25])
    # A series that starts at step 0 serves a run that starts later.
    assert field(outcore, text, 2, *words, "--first-step", 3)[7] == 6 + 8


def test_commas_without_blanks_make_a_table_where_they_cannot_be_decimal(outcore):
    text = """table a = [1,2], b = [1,2,3, 4,5,6], c = [0.5,0.25, 7]
        grid 1 f64; field u = a{1} + b{3} + c{1}"""
    assert field(outcore, text, 0)[0] == 6.25


def test_a_continued_run_needs_all_that_a_step_carries_over(outcore):
    text = """grid 4 f64; field u = 0, v = 0, shown = 0, fixed = 2
        stage { shown' = u + v }; stage { u' = prev(u) + shown * fixed; v' = v + 1 }"""
    ones = outcore.save("ones.npy", np.ones(4))
    start = "--first-step", 5, "--in", f"u={ones}"
    words = "stencil", outcore.write("s.stencil", text), "--steps", 1, *start
    outcore.fails(2, *words, saying="also needs --in u.prev=FILE.npy --in v=FILE.npy;")
    assert field(outcore, text, 1, *start, "--in", f"u.prev={ones}", "--in", f"v={ones}")[0] == 5


def test_one_run_continues_another_and_snapshots_are_its_states(outcore):
    vp = "--in", f"vp={outcore.save('vp.npy', np.full((20, 24, 32), 2000.0))}"
    stencil(outcore, WAVE, 130, *vp, "--out", "p=p.npy", "--out", "trace=t.npy", "--every", 50)
    assert sorted(map(str, Path().glob("p_*"))) == ["p_000050.npy", "p_000100.npy"]
    stencil(outcore, WAVE, 100, *vp, "--out", "p=a.npy", "--out", "p.prev=b.npy")
    assert Path("a.npy").read_bytes() == Path("p_000100.npy").read_bytes()
    start = "--in", "p=a.npy", "--in", "p.prev=b.npy", "--first-step", 100
    stencil(outcore, WAVE, 30, *vp, *start, "--out", "p=q.npy", "--out", "trace=s.npy")
    assert Path("q.npy").read_bytes() == Path("p.npy").read_bytes()
    np.testing.assert_array_equal(np.load("s.npy"), np.load("t.npy")[100:])
    assert np.abs(np.load("s.npy")).max() > 0


def pixels_of(name):
    data, chunks, at = Path(name).read_bytes(), {}, 8
    while at < len(data):
        end = at + 8 + struct.unpack_from(">I", data, at)[0]
        assert struct.unpack_from(">I", data, end)[0] == zlib.crc32(data[at + 4 : end])
        chunks[data[at + 4 : at + 8]] = chunks.get(data[at + 4 : at + 8], b"") + data[at + 8 : end]
        at = end + 4
    width, height = struct.unpack_from(">II", chunks[b"IHDR"])
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8)
    return rows.reshape(height, width + 1)[:, 1:]


@pytest.mark.parametrize("shape", [(30, 41), (7, 30, 41), (9, 4200), (150, 3), (5, 40, 3)])
def test_a_picture_shows_the_field_or_its_middle_slice(outcore, shape):
    u = np.random.default_rng(0).random(shape)
    words = "--in", f"u={outcore.save('u0.npy', u)}", "--out", "u=u.PNG", "--tile", 16
    stencil(outcore, f"grid {str(shape)[1:-1]} f64\nfield u = 0", 0, *words)
    shown = u[len(u) // 2] if u.ndim == 3 else u[::3, ::3] if shape[1] > 2048 else u
    np.testing.assert_allclose(
        pixels_of("u.PNG"), (shown - shown.min()) / np.ptp(shown) * 254, 0, 0.51
    )


def test_a_line_is_drawn_as_a_curve(outcore):
    stencil(outcore, "grid 255 f32\nfield u = i", 0, "--out", "u=u.png")
    np.testing.assert_allclose(pixels_of("u.png").argmin(axis=0), 254 - np.arange(255), 0, 1)


def test_a_vti_file_holds_each_member_with_the_last_axis_as_x(outcore):
    text = "grid 5, 6, 7 f32\nfield u{q in 2} = 1000 * q + 100 * i + 10 * j + k"
    u = field(outcore, text, 0, "--out", "u=u.vti", "--tile", 4)
    head, data = Path("u.vti").read_bytes().split(b"\n_", 1)
    image = ElementTree.fromstring(head + data[16 + u.nbytes :])[0]
    assert image.get("WholeExtent") == "0 6 0 5 0 4"
    for member, array in zip(u, image.iter("DataArray"), strict=True):
        assert data[int(array.get("offset")) :].startswith(struct.pack("Q", 840) + member.tobytes())


def test_any_budget_holds_and_gives_the_same_bits_and_the_planned_traffic(outcore):
    vp = np.random.default_rng(0).uniform(1500, 2500, (200, 190, 210)).astype(np.float32)
    text = WAVE.replace("field p = 0", "field p = sin(i + j * k)").replace("require", "#")
    words = "stencil", outcore.write("s.stencil", text), "--steps", 36, "--out", "p=p.npy"
    words += "--in", f"vp={outcore.save('vp.npy', vp)}", "--out", "trace=t.npy"
    assert outcore.ok(*words).json["memory"]["scratch_bytes"] == 0
    expected = Path("p.npy").read_bytes(), Path("t.npy").read_bytes()
    least = outcore.least(*words)
    for options in (least, "--threads", 16), (least + 20 * MIB, "--device", "emulated:2"):
        planned = outcore.ok(*words, "--memory", *options, "--dry-run").json
        report = outcore.ok(*words, "--memory", *options).json
        assert (Path("p.npy").read_bytes(), Path("t.npy").read_bytes()) == expected
        assert report["memory"]["scratch_bytes"] == planned["memory"]["scratch_bytes"] > 0
        assert report["traffic"] == planned["traffic"]


def test_tiles_are_cut_on_more_axes_when_a_plane_does_not_fit(outcore):
    text = "grid 3, 5000, 5000 f32\nfield u = k\nboundary u periodic\nstage { u' = u[1,1,1] }"
    report = stencil(outcore, text, 2, "--memory", "90M").json
    assert min(report["plan"]["tile"][1:]) < 5000
    assert report["result"]["fields"]["u"] == {"min": 0, "max": 4999, "sum": 15000 * 4999 * 2500}


def test_a_long_run_takes_several_graphs_and_its_dry_run_says_that_it_estimates(outcore):
    text = "grid 64 f64\nfield u = i\nboundary u periodic\nstage { u' = u[1] }\nrecord r = u at (0)"
    options = "--tile", 16, "--depth", 2, "--memory", "80M", "--out", "r=r.npy"
    planned = stencil(outcore, text, 3001, *options, "--dry-run").json
    report = stencil(outcore, text, 3001, *options).json
    np.testing.assert_array_equal(np.load("r.npy"), np.arange(1, 3002) % 64)
    assert planned["traffic"]["estimated"]
    assert planned["tasks"] == pytest.approx(report["tasks"], rel=0.01)


@pytest.mark.parametrize(
    ("shape", "index", "corner"),
    [
        ((2**31 + 1000,), "i", "ni - 10"),
        ((1291, 1291, 1291), "(i * nj + j) * nk + k", "1290, 1290, 1281"),
    ],
)
def test_cells_past_two_to_the_31_are_indexed_correctly(outcore, shape, index, corner):
    """One pass needs no room for the grid: each slice is summed up as it is made."""
    text = f"""
    grid {str(shape).strip("(,)")} f32
    field u = max(0, {index} - 2^31)
    inject u at ({corner}) += 4096
    record r = u at ({corner})
    """
    result = stencil(outcore, text, 1, "--memory", "300M", "--out", "r=r.npy").result
    past = int(np.prod(shape)) - 2**31
    assert result["cells"] == 2**31 + past
    assert np.load("r.npy")[0] == past - 10 + 4096
    assert result["fields"]["u"]["sum"] == past * (past - 1) // 2 + 4096


def test_the_cache_spares_the_compiler_and_survives_races_and_damage(outcore, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(outcore.folder / "cache"))
    compiler = Path(outcore.write("cxx", '#!/bin/sh\necho >> calls\nexec c++ "$@"\n')).resolve()
    compiler.chmod(0o755)
    monkeypatch.setenv("OUTCORE_CXX", str(compiler))
    command = [outcore.program, "stencil", outcore.write("s.stencil", HEAT), "--steps", "5"]
    racers = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [racer.wait() for racer in racers] == [0] * 3
    (entry,) = Path("cache/outcore/kernels").iterdir()
    whole, calls = entry.read_bytes(), Path("calls").stat().st_size
    expected = field(outcore, HEAT, 5)
    assert Path("calls").stat().st_size == calls
    for damaged in whole[:-100], whole[:-3000] + b"x" + whole[-2999:], b"":
        entry.write_bytes(damaged)
        np.testing.assert_array_equal(field(outcore, HEAT, 5), expected)
        assert Path("calls").stat().st_size == (calls := calls + 1)
    assert b"unstable" not in whole
    other = field(outcore, HEAT, 5, "--set", "r=0.125")
    assert Path("calls").stat().st_size == calls
    assert other[128, 128] == pytest.approx((1 - np.sin(np.pi / 512) ** 2) ** 5, abs=1e-6)


def test_a_missing_compiler_is_named(outcore, monkeypatch):
    monkeypatch.setenv("OUTCORE_CXX", "no-such-compiler")
    words = "stencil", outcore.write("s.stencil", HEAT), "--steps", 1, "--out", "u=u.npy"
    outcore.fails(1, *words, saying='cannot run the C++ compiler "no-such-compiler"')


def test_a_missing_linker_is_not_blamed_on_the_budget(outcore, monkeypatch, tmp_path_factory):
    tools = tmp_path_factory.mktemp("tools")
    for name in "g++", "time":
        (tools / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(tools))
    monkeypatch.setenv("OUTCORE_CXX", "g++")
    words = "stencil", outcore.write("s.stencil", HEAT), "--steps", 1
    assert "budget" not in outcore.fails(1, *words, saying="install binutils").json["error"]
    (tools / "as").symlink_to("/usr/bin/as")
    assert "budget" not in outcore.fails(1, *words, saying="install binutils").json["error"]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_runs_in_its_least_budget(outcore, example):
    outputs = re.findall(r"--out (\S+)", example.read_text())
    words = "stencil", example, "--steps", 30, *(word for out in outputs for word in ("--out", out))
    outcore.ok(*words, "--memory", outcore.least(*words))
    assert np.ptp(pixels_of(f"{example.stem}.png")) > 100


def test_the_taylor_green_vortex_decays_at_its_viscous_rate(outcore):
    (example,) = (path for path in EXAMPLES if path.stem == "d3q19")
    options = "--set", "n=32", "--set", "re=1/2", "--set", "u0=0.01", "--out", "speed=s.npy"
    outcore.ok("stencil", example, "--steps", 100, *options)
    wave_number, viscosity = 2 * np.pi / 32, 0.01 * 32 / (2 * np.pi) * 2
    expected = 0.01 * np.exp(-3 * viscosity * wave_number**2 * 100)
    assert np.load("s.npy").max() == pytest.approx(expected, rel=0.03)


def test_a_constant_that_meets_data_is_rounded_alike_in_every_statement(outcore):
    text = """
    input x
    grid like x f32
    require max(x) <= 0.1
    field u = x == 0.1
    inject u at (:) += x == 0.1
    """
    found = field(outcore, text, 1, "--in", f"x={outcore.save('x.npy', np.full(3, 0.1))}")
    np.testing.assert_array_equal(found, [2, 2, 2])


def test_a_dry_runs_peak_covers_the_compiler(outcore):
    planned = stencil(outcore, HEAT, 1, "--dry-run").json["memory"]["peak_bytes"]
    outcome = stencil(outcore, HEAT, 1)
    assert outcome.peak <= outcome.json["memory"]["peak_bytes"] <= planned
