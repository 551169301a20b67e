"""Bad stencil files and options, and good ones as people type them."""

import numpy as np
import pytest

HEAD = "param rate = 0.2\ngrid 8, 9 f32\nfield heat = 1\n"


def refused(outcore, text, *options, saying, status=2):
    words = "stencil", outcore.write("s.stencil", text), "--steps", 3, *options
    return outcore.fails(status, *words, saying=saying)


def test_an_error_has_its_place_a_caret_and_the_nearest_name(outcore):
    error = refused(
        outcore, HEAD + "stage {\r\n\theat' = haet * rate\r\n}", saying="s.stencil:5:10"
    )
    assert error.json["error"].splitlines() == [
        's.stencil:5:10: unknown name "haet"; did you mean "heat"?',
        "   heat' = haet * rate",
        "           ^",
    ]


@pytest.mark.parametrize(
    ("line", "saying"),
    [
        ("stage { heat' = heat[1,0] }", "4:17: heat[1, 0] can leave the grid"),
        ("stage [1:] { heat' = laplace(heat, 2) }", "4:22: heat[1, 0] can leave"),
        ("stage { heat' = inside(1,0) ? heat[1,1] : 0 }", "4:31: heat[1, 1] can leave"),
        ("stage { heat' = !inside(1,0) ? heat[1,0] : 0 }", "4:32: heat[1, 0] can leave"),
        ("stage { heat' = inside(1,0) * heat[1,0] }", "4:31: heat[1, 0] can leave"),
        ("record r = heat[0,1] at (3, 7.5)", "4:12: heat[0, 1] can leave"),
        ("inject heat at (7.5, 2) += 1", "4:17: 7.5 is outside the grid, where i runs from 0 to 7"),
        ("inject heat at (1) += 1", "one coordinate for each axis: 2, not 1"),
        ("stage { heat' = heat[0.5,0] }", "4:22: the offset is 0.5, but must be a whole"),
        ("stage { heat' = heat[i,0] }", "4:22: this must be a constant"),
        ("stage { heat' = heat[1] }", "has 1 offsets"),
        ("stage [0:10] { heat' = 0 }", "4:10: this end of the slice is 10"),
        ("stage [::2] { heat' = 0 }", "cannot have a stride"),
        ("stage { heat' = 1; heat' = 2 }", 'sets "heat" twice'),
        ("stage { heat = 1 }", "expected '"),
        ("stage { let x = heat; heat' = x[1,0] }", "a let has no neighbours"),
        ("stage { let x = 1 }\nstage { heat' = x }", '5:17: unknown name "x"'),
        ("stage { heat' = k }", "there is no k in a grid of 2 axes"),
        ("stage { heat' = sine(1) }", 'unknown function "sine"; did you mean "sin"?'),
        ("stage { heat' = laplace(heat, 3) }", "must be even"),
        ("stage { heat' = 2heat }", "to multiply, write *"),
        ("stage { heat' = (1 + 2 }", "expected )"),
        ("stage { heat' = 1", "but the text ends"),
        ("table t = [1, 2]\nparam a = t{2}", "5:13: the subscript is 2"),
        ("table t = [0,5, 0,25]", "4:13: this may be a decimal comma"),
        ("table t = [0,5,0,25]\nparam a = t{0} + t{1}", "4:13: the table has 4 entries"),
        ("require 0 < rate < 0.1", "4:18: comparisons do not chain"),
        ("stage { heat' = heat * 1e-20^2 * 1e30 }", "4:1: a constant here comes to 1e-40"),
        ("boundary heat value(1e39)", "--precision double"),
        ("field f{q in 2} = 0\nstage { heat' = f }", '"f" has 2 members'),
        ("field v = prev(heat)", "cannot be used in an initial value"),
        ("param step = 1", "is built in"),
        ("param rate = 1", "declared already"),
        ("param a = 0,5", "write a decimal point"),
        ("param a = 1 / 0", "this is inf"),
        ("param a = 1e999", "out of range"),
        ("param a = 2 × 3", "4:13: unexpected byte 0xc3"),
        ("feild v = 0", 'did you mean "field"?'),
        ("boundary heat mirrored", 'did you mean "mirror"?'),
        ("boundary heat periodic/mirror", "both sides"),
        ("record r = heat", '4:12: "heat" cannot be used outside sum( )'),
        ("stop when max(heat) < 1 and step > 9", "expected && or ||"),
        ("record r = sum(heat - max(heat))", "4:23: with one argument, max is over the grid"),
        ("record r = sum(heat[1,0])", "4:16: heat[1, 0] can leave"),
        ("record r = sum(heat) over [3:3]", "this region is empty"),
        ("record r = sum(heat)\nstage { heat' = heat / r }", '5:24: "r" is known only when'),
        ("record r = heat at (1, 1)\nstop when r < 1", "use a total such as max(u) over"),
        ("record r = sum(heat)\nstop when r < prev(r)", "5:15: a record has no prev"),
        ("stage { heat' = tan(heat) }", 'no function "tan": write sin(x) / cos(x)'),
        ("stop when max(heat)", "stop needs a comparison"),
        ("stop if max(heat) < 1", "expected when"),
        ("input c", "give --in c=FILE.npy"),
        ('require rate > 1, "too slow"', "4:1: too slow"),
        pytest.param("param a = " + "(" * 50000, "nested more than 500", id="brackets"),
        pytest.param("param a = " + "-" * 50000, "nested more than 500", id="signs"),
        pytest.param("param a = 1" + "+1" * 50000, "nested more than 500", id="terms"),
        pytest.param("#" * 200000, "the limit is 128 KiB", id="size"),
        ("param a = sum(p in 4000, sum(q in 4000, sum(r in 4000, 1)))", "unrolling goes past"),
        ("field f{q in 128} = sum(p in 20, heat * i + p)", "at most 10000 terms"),
        ("field f{q in 129} = 0", "from 1 to 128"),
    ],
)
def test_a_bad_line_is_refused(outcore, line, saying):
    refused(outcore, HEAD + line, saying=saying)


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("", "declares no field"),
        ("field u = 0", "the grid must be declared before"),
        ("grid 2^20, 2^20, 2^20 f32", "1 to 2^44 cells"),
        ("grid 5", "expected f32 or f64"),
        ("Heat on a plate\n" + HEAD, "a comment starts with #"),
    ],
)
def test_a_bad_file_is_refused(outcore, text, saying):
    refused(outcore, text, saying=saying)


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        ("--set rat=1", '--set rat: s.stencil has no such param; did you mean "rate"?'),
        ("--set rate=1;x", "--set rate:1:2: expected an operator"),
        ("--set rate=0,5", "expected an operator"),
        ("--set rate=1 --set rate=2", "given twice"),
        ("--set rate", "is not NAME=VALUE"),
        ("--in heat=wrong.npy", 'wrong.npy: its shape is (9, 8), but "heat" needs (8, 9)'),
        ("--in heat=nan.npy", "nan.npy: element [3, 4] is NaN"),
        ("--in heat=s.stencil", "not a .npy, Zarr or HDF5 file"),
        ("--in heat=nan.npy --out heat=nan.npy", "inputs, which are never changed"),
        ("--in heat=u_000002.npy --out heat=u.npy --every 2", "u_000002.npy: the output is one of"),
        ("--report s.stencil", "inputs, which are never changed"),
        ("--out heat.prev=p.npy", "never reads prev(heat)"),
        ("--out cold=u.npy", "no such field or record; it has heat"),
        ("--out heat=u.txt", "must end in .npy, .vti or .png"),
        ("--out heat=u.npy --out heat=./u.npy", "two outputs have this name"),
        ("--every 2", "needs a field to save"),
        ("--depth 999", "use 1 to 256"),
    ],
)
def test_a_bad_option_is_refused(outcore, options, saying):
    outcore.save("wrong.npy", np.zeros((9, 8)))
    outcore.save("u_000002.npy", np.zeros((8, 9)))
    outcore.save("nan.npy", np.where(np.arange(72).reshape(8, 9) == 31, np.nan, 0))
    refused(outcore, HEAD, *options.split(), saying=saying)


@pytest.mark.parametrize(
    ("lines", "values", "saying"),
    [
        ("input x", np.ones(9), 'its shape is (9,), but "x" needs (8, 9), or 1 along'),
        ("input x", np.ones((8, 9), complex), "it is complex"),
        (
            'input x\nrequire max(x) < 5, "too fast"',
            np.arange(9)[None],
            "5:1: too fast; max(x) is 8",
        ),
        ("frames x", np.ones((2, 8, 9)), "a row for each step of this run, which has 3"),
        ("frames x", np.ones((8, 9)), "needs an axis of steps and then (8, 9)"),
        ("frames x\nfield v = x", np.ones((3, 8, 9)), "cannot be used in an initial value"),
        (
            "frames x\nstage { heat' = x }",
            np.where(np.arange(27).reshape(3, 1, 9) == 20, np.nan, 0),
            "x.npy: element [2, 0, 2] is NaN",
        ),
        ("series x", np.ones(2), "a row for each step"),
        ("series x\ninject heat at (1, 1) += x", np.ones((3, 2)), "goes with that many points"),
        (
            "points x\ninject heat at x += 1",
            [[1, 1], [2, -0.5]],
            "row 1 (counting from 0) is (2, -0.5)",
        ),
        ("points x\ninject heat at x += 1", np.ones((4, 3)), "(N, 2): a row for each point"),
    ],
)
def test_a_bad_input_is_refused(outcore, lines, values, saying):
    refused(outcore, HEAD + lines, "--in", f"x={outcore.save('x.npy', values)}", saying=saying)


def test_a_run_that_blows_up_stops_early_with_the_field_and_the_steps(outcore):
    text = HEAD + "field calm = 0\nstage [2:3, 4:5] { heat' = heat * 100 }"
    words = "stencil", outcore.write("s.stencil", text), "--out", "heat=u.npy", "--depth", 8
    outcore.fails(
        1, *words, "--steps", 10**9, saying='"heat" became NaN or infinite in steps 16 to 23'
    )
    refused(
        outcore,
        HEAD + "field v = 1 / i",
        status=1,
        saying='"v" became NaN or infinite in its initial',
    )


def test_a_file_as_people_type_it_gives_the_clean_files_result(outcore):
    clean = (
        HEAD
        + "boundary heat value(0)\nstage { heat' = heat - rate * sin(pi * heat[0,-1] / 3)^2 }\n"
    )
    typed = (
        "\ufeff# Chaleur, à peu près\r\n\r\nPARAM\trate = .2;\rGrid 8 ,9 F32\n"
        "Field heat=1 # start\nBOUNDARY heat Value(0)\nStage\n{\n"
        "  heat\u2019 = heat\u00a0\u2212 rate*SIN(PI *\n heat[0, -1]/3)**2;\n}"
    )
    results = [
        outcore.ok("stencil", outcore.write("my file é.stencil", text), "--steps", 3).result
        for text in (clean, typed)
    ]
    assert results[0] == results[1]
    assert results[0]["fields"]["heat"]["min"] < 1


def test_a_record_that_is_not_finite_is_not_saved(outcore):
    text = HEAD + "record r = heat / (step - 1) at (2, :)"
    saying = '"r" became NaN or infinite in step 1'
    refused(outcore, text, "--out", "r=r.npy", status=1, saying=saying)
