"""Dense matrices and right-hand sides in text, and in `.npz` files."""

import gzip
import subprocess

import matrices
import numpy as np
import pytest

A = np.array([[4, -1.5, 0], [0.25, 3, 1], [1, 0, 2e3]])
ROWS = ["4.0,-1.5,0.0", "0.25,3.0,1.0", "1.0,0.0,2000.0"]


def lines(*rows):
    return "\n".join(rows) + "\n"


def labelled(*labels):
    return [f"{label},{row}" for label, row in zip(labels, ROWS, strict=True)]


@pytest.mark.parametrize(
    "text",
    [
        lines(*ROWS),
        lines("# by savetxt", *ROWS).replace(",", " "),
        lines(*ROWS).replace(",", ";").replace("\n", ";;\r\n"),
        "\ufeff" + lines("Stiffness of part 7", "", *ROWS, ",,"),
        lines("x,y,z", *ROWS).replace(",", "\t"),
        lines("0,1,2", *ROWS),
        lines(",0,1,2", *labelled(0, 1, 2)),
        lines(",0,1,2", *labelled(0, 1, 2)).replace(",", "\t"),
        lines("name,x,y,z", *labelled("a", '"b, c"', "d e")),
        lines('"V1","V2","V3"', *labelled('"1"', '"2"', '"3"')).replace(",", " "),
        lines(*ROWS).replace(",", ", ").replace("2000.0", "2.0D3 # kN"),
        gzip.compress(lines(*ROWS).encode()),
        lines(",2020,2021,2022", *labelled(0, 1, 2)),
        lines("node,0,1,2", *labelled(0, 1, 2)),
        lines(",0,1,2", *labelled(0, 1, 2)).replace(",", " "),
    ],
    ids=range(15),
)
def test_a_table_is_the_matrix_whoever_saved_it(outcore, text):
    np.testing.assert_array_equal(outcore.read_back(outcore.write("a", text), 3), A)
    for method in "lu", "gmres":
        outcore.ok(
            "solve", "a", outcore.save("b.npy", A @ [1, 2, 3]), "-o", "x.npy", "--method", method
        )
        np.testing.assert_allclose(np.load("x.npy"), [1, 2, 3], rtol=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "0\n5\n7\n",
        "0 5 7",
        "0\n0.0\n5.0\n7.0\n",
        ",0\n0,0\n1,5\n2,7\n",
        "load\n0\n5\n7\n",
        " 0\n0 0.0\n1 5.0\n2 7.0\n",
        " load\n2 0\n1 5\n0 7\n",
        "2020\n0.0\n5.0\n7.0\n",
    ],
)
def test_a_right_hand_side_is_a_vector_of_the_matrixs_order(outcore, text):
    outcore.ok("solve", outcore.save("a.npy", A), outcore.write("b", text), "-o", "x.npy")
    np.testing.assert_allclose(np.load("x.npy"), np.linalg.solve(A, [0, 5, 7]))


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_rows_may_be_longer_than_any_line_buffer(outcore, dtype):
    a = matrices.random((40, 9000), dtype)
    np.savetxt("a.csv", a, delimiter=",")
    np.savetxt("b.txt", a[0])
    words = "matmul", "a.csv", "b.txt", "-o", "c.npy"
    outcore.ok(*words, "--memory", outcore.least(*words))
    np.testing.assert_allclose(np.load("c.npy"), a @ a[0], atol=1e-9)
    outcore.ok("matmul", "b.txt", outcore.save("t.npy", a.T), "-o", "c.npy")
    np.testing.assert_allclose(np.load("c.npy"), a @ a[0], atol=1e-9)


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("1 2\n3\n", "a:2: this row has 1 numbers, but the one on line 1 has 2"),
        ("1,,2\n3,4,5\n", "a:1: the number in column 2 is missing"),
        ("1 x\n3 4\n", 'a:1: the value "x" is not a number'),
        (",1.5\n3,4\n5,6\n", "a:1: the number in column 1 is missing"),
        ("#DIV/0!,1.5\n3,4\n", 'a:1: the value "#DIV/0!"'),
        ("load\nn/a\n1.5\n", 'a:2: the value "n/a"'),
        ("load\nabout 2.5\n1.5\n", "the one on line 2"),
        ("1 2\n3 nan\n", 'a:2: the value "nan" is NaN'),
        ("1;#N/A\n3;4\n", 'a:1: the value "#N/A" is not a number'),
        ("1,5;2\n3;4\n", "decimal comma"),
        ("1,5 2,5\n3,5 4,5\n", "decimal comma"),
        ("1,5\n2,25\n", "decimal comma"),
        ("0,1\n2.5,3\n4,5\n", "may be the first row, or a header"),
        ("2020,2021\n2.5,3.0\n4.0,5.5\n", "may be the first row, or a header"),
        ("0,2.5\n1,3.0\n", "may number the rows"),
        ("y,0\n5,2.5\n3,3.0\n", "may hold row names or values"),
        ("id,x\n1,0.5\n2,0.5\n", "may hold row names or values"),
        ("words\nonly\n", "a table of numbers"),
    ],
)
def test_a_bad_or_doubtful_table_is_refused(outcore, text, saying):
    words = outcore.write("a", text), outcore.save("b.npy", np.eye(2)), "-o", "c.npy"
    outcore.fails(2, "matmul", *words, saying=saying)


@pytest.mark.parametrize(
    "text",
    ["0,1,2\n4,1,0\n2,3,1\n1,0,2\n", "2020,2021,2022\n4.0,1.0,0.0\n2.0,3.0,1.0\n1.0,0.0,2.0\n"],
)
def test_the_shapes_settle_a_header_of_numbers(outcore, text):
    a = np.array([[4, 1, 0], [2, 3, 1], [1, 0, 2]])
    outcore.ok(
        "solve", outcore.write("a", text), outcore.save("b.npy", a @ [1, 2, 3]), "-o", "x.npy"
    )
    np.testing.assert_allclose(np.load("x.npy"), [1, 2, 3])
    outcore.ok("matmul", outcore.save("e.npy", np.eye(3)), "a", "-o", "x.npy")
    np.testing.assert_array_equal(np.load("x.npy"), a)
    outcore.fails(2, "matmul", "a", "e.npy", "-o", "y.npy", saying="may be the first row")


def test_row_numbers_without_a_header_are_no_right_hand_side(outcore):
    words = outcore.save("a.npy", A), outcore.write("b", "0,1.5\n1,2.5\n2,3.5\n")
    outcore.fails(2, "solve", *words, saying="b:1: the first column counts from 0")


@pytest.mark.parametrize(("command", "expected"), [("solve", [1, 10]), ("matmul", [1, 40])])
def test_labels_in_another_order_are_not_paired_by_position(outcore, command, expected):
    words = command, outcore.write("a", ",a,b\na,1,0\nb,0,2\n"), "b", "-o", "x.npy"
    for text in ",f\nb,20\na,1\n", "b,a\n20,1\n", "b,20\na,1\n":
        outcore.write("b", text)
        outcore.fails(2, *words, saying="in another order")
    for text in ",f\na,1\nb,20\n", ",f\ny,1\nx,20\n":
        outcore.write("b", text)
        outcore.ok(*words)
        np.testing.assert_allclose(np.load("x.npy"), expected)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_npz_with_one_array_is_that_array(outcore, save):
    a = np.asfortranarray(matrices.random((1100, 1100), np.float64))
    save("a.npz", a)
    save("b.npz", load=a[0])
    outcore.ok("solve", "a.npz", "b.npz", "-o", "x.npy")
    np.testing.assert_allclose(a @ np.load("x.npy"), a[0], atol=1e-9)
    save("two.npz", a=A, b=A[0])
    outcore.fails(2, "solve", "two.npz", saying='holds "a, b"')


@pytest.mark.parametrize(
    "arrays",
    [
        {"format": "coo", "coords": [[2, 1, 2]]},
        {"format": "csr", "indices": [2, 1, 2], "indptr": [0, 3]},
    ],
)
def test_a_sparse_array_of_one_axis_is_a_vector(outcore, arrays):
    np.savez("b.npz", shape=[3], data=[3.0, 5, 4], **arrays)
    outcore.ok("solve", outcore.save("a.npy", A), "b.npz", "-o", "x.npy")
    np.testing.assert_allclose(np.load("x.npy"), np.linalg.solve(A, [0, 5, 7]))
    outcore.ok("matmul", "b.npz", "a.npy", "-o", "x.npy")
    np.testing.assert_allclose(np.load("x.npy"), [0, 5, 7] @ A)


def test_a_solve_says_first_that_it_will_keep_nothing(outcore):
    """The matrix is singular, so a notice after the work would never come."""
    words = "solve", outcore.save("a.npy", np.zeros((2, 2))), outcore.save("b.npy", [1, 2])
    notices = [
        "will not be kept"
        in subprocess.run([outcore.program, *each], capture_output=True, text=True).stderr
        for each in (words, (*words, "-o", "x.npy"), words[:2])
    ]
    assert notices == [True, False, False]
