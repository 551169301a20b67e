import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from matrices import random

CODES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]


def with_header(dictionary, data=b""):
    return b"\x93NUMPY\x01\x00" + len(dictionary).to_bytes(2, "little") + dictionary.encode() + data


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize(("byte_order", "order"), [("<", "C"), (">", "C"), ("<", "F"), (">", "F")])
def test_every_type_byte_order_and_layout_is_read(outcore, code, byte_order, order):
    values = 30 * random((37, 53), np.complex128 if code[0] == "c" else np.float64)
    values = np.abs(values) if code[0] == "u" else values > 0 if code[0] == "b" else values
    a = np.array(values, byte_order + code, order=order)
    np.testing.assert_array_equal(outcore.read_back(outcore.save("a.npy", a), 53, "--tile", 16), a)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version_is_read(outcore, version):
    a = random((5, 3))
    with open("a.npy", "wb") as file:
        np.lib.format.write_array(file, a, version)
    np.testing.assert_array_equal(outcore.read_back("a.npy", 3), a)


def test_a_header_from_another_writer_is_read(outcore):
    a = np.arange(6.0).reshape(2, 3)
    header = '{"shape":(2L,3L),"fortran_order":False,"descr":"<f8"}\n'
    outcore.write("a.npy", with_header(header, a.tobytes()))
    np.testing.assert_array_equal(outcore.read_back("a.npy", 3), a)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(7, 300_001), (300_001, 7), (1501, 1499)])
def test_lines_longer_than_any_buffer_are_read_in_pieces(outcore, shape, order):
    a, x = np.array(random(shape), order=order), random(shape[1], seed=1)
    words = "matmul", outcore.save("a.npy", a), outcore.save("x.npy", x), "-o", "y.npy"
    for options in (["--tile", 30_000], ["--memory", outcore.least(*words)]):
        outcore.ok(*words, *options)
        np.testing.assert_allclose(np.load("y.npy"), a @ x, atol=1e-9)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinite")])
@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.complex64])
def test_a_value_that_is_not_finite_is_named(outcore, order, value, name, dtype):
    a = np.eye(90, dtype=dtype, order=order)
    a[41, 77] = value
    words = "solve", outcore.save("a.npy", a), "-o", "x.npy", "--tile", 32
    outcore.fails(2, *words, saying=f"a.npy: element [41, 77] is {name}")


def test_a_value_too_large_for_single_precision_is_named(outcore):
    words = "matmul", outcore.save("a.npy", np.array([1, 1e200])), "a.npy", "-o", "c.npy"
    outcore.fails(2, *words, "--precision", "single", saying="element [1] is too large")


def test_a_file_cut_anywhere_is_called_truncated(outcore):
    whole = Path(outcore.save("a.npy", np.eye(3))).read_bytes()
    for length in (3, 6, 7, 9, 60, 128, len(whole) - 1):
        outcore.fails(2, "solve", outcore.write("a.npy", whole[:length]), saying="a.npy: truncated")


def header(descr="'<f8'", shape="(1, 1)"):
    return with_header(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}", bytes(16))


@pytest.mark.parametrize(
    ("contents", "saying"),
    [
        (header(shape="(100000, 100000)"), "holds only 16 bytes"),
        (header(shape="(4294967296, 4294967296)"), "over 2^64"),
        (header(shape="(-1, 1)"), "header is damaged"),
        (header(shape="(1, 1, 1)"), "3 dimensions"),
        (header(shape="()"), "0 dimensions"),
        (header(descr="'<U4'"), "not supported"),
        (header(descr="'<f16'"), "not supported"),
        (header(descr="[('x', '<f8')]"), "structured"),
        (header(descr="'|O'"), "pickled"),
        (with_header("{'descr': '<f8'}"), "lacks"),
        (b"\x93NUMPY\x04\x00" + bytes(20), "version 4"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "the limit is"),
        (pickle.dumps([1.0]), "pickle"),
        (b"PK\x03\x04....", ".npz"),
        (gzip.compress(header(), mtime=0), "gunzip"),
        (b"", "empty"),
        (bytes(100), "neither a .npy or .npz file nor text"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(outcore, contents, saying):
    outcome = outcore.fails(2, "solve", outcore.write("a.npy", contents), saying=saying)
    assert outcome.json["error"].startswith("a.npy:")
