"""Loops, switches and classical variables, as Qiskit, Braket and pytket write them."""

import operator

import numpy as np
import pytest
from random_circuit import check_counts

SHOTS = 20_000
# Past 14 qubits, a branch's state is kept in blocks.
LARGE = "qubit[14] others; h others;"


def program(outcore, body):
    return "circuit", outcore.write("c.qasm", f"OPENQASM 3.0;\n{body}")


def counts_of(outcore, body, shots=SHOTS):
    return outcore.ok(*program(outcore, body), "--shots", shots, "--seed", 1).result["counts"]


@pytest.mark.parametrize(("more", "shots"), [("", SHOTS), (LARGE, 2000)])
def test_repeating_until_success_takes_geometrically_many_turns(outcore, more, shots):
    body = f"""{more} qubit q; bit[5] turns; bool done;
        while (!done) {{ reset q; ry(2 * pi / 3) q; done = measure q; turns += 1; }}"""
    odds = {f"{n:05b}": 0.75 * 0.25 ** (n - 1) for n in range(1, 32)}
    check_counts(counts_of(outcore, body, shots), odds, shots)


def test_a_measurement_collapses_the_state_for_the_next_turn(outcore):
    body = """qubit q; bit[3] c; uint[2] n;
        while (n < 3) { bit last; ry(1) q; last = measure q; c[n] = last; n = n + 1; }"""
    flip = np.sin(0.5) ** 2
    flips = {n: ((n ^ n << 1) & 7).bit_count() for n in range(8)}
    odds = {f"{n:03b}": flip**k * (1 - flip) ** (3 - k) for n, k in flips.items()}
    check_counts(counts_of(outcore, body), odds, SHOTS)


@pytest.mark.parametrize("turn", ["h q; c = measure q;", "reset q; h q;"])
def test_the_end_of_a_turn_is_not_the_end_of_the_circuit(outcore, turn):
    body = f"qubit q; bit c; int n; while (n < 2) {{ {turn} n += 1; }} c = measure q;"
    check_counts(counts_of(outcore, body), {"0": 0.5, "1": 0.5}, SHOTS)


def test_break_and_continue_reach_through_a_switch_to_their_own_loop(outcore):
    body = """qubit[2] q; bit[2] c; bit[4] total; int switch_dummy;
        h q; c = measure q; switch_dummy = c;
        for int i in [0:2] {
          while (true) { break; }
          switch (switch_dummy) { case 0 { break; } case 1, 2 { total += c; continue; } default {} }
          total += 5;
        }"""
    odds = dict.fromkeys(["0000 00", "0011 01", "0110 10", "1111 11"], 0.25)
    check_counts(counts_of(outcore, body), odds, SHOTS)


def test_an_assignment_replaces_a_measured_bit_but_not_its_collapse(outcore):
    body = "qubit q; bit[2] c; h q; c[0] = measure q; c[0] = true; h q; c[1] = measure q;"
    check_counts(counts_of(outcore, body), {"01": 0.5, "11": 0.5}, SHOTS)


def test_a_loop_that_measures_nothing_leaves_one_state(outcore):
    body = """qubit[7] q; stretch s; duration d = 2 * 1.5us; ry(1) q[0];
        int n = 20000;
        while (n >= 0) { box[d] { ry(0.001) q[0]; delay[s] q; } swap q[0], q[6]; n -= 1; }"""
    words = *program(outcore, body), "--state", "s.npy"
    outcore.ok(*words, "--memory", outcore.least(*words))
    high, low = ([np.cos(angle / 2), np.sin(angle / 2)] for angle in (11.001, 10))
    np.testing.assert_allclose(np.load("s.npy")[[0, 1, 64, 65]], np.kron(high, low), atol=1e-10)


@pytest.mark.parametrize(
    ("body", "turns"),
    [
        ("qubit q; while (true) { h q; }", 100_000),
        ("qubit q; bit c; while (!c) { while (c) {} h q; h q; c = measure q; }", 100_000),
        ("qubit[2] q; bit c; bit d; while (!d) { h q[0]; c = measure q[0]; reset q[0]; }", 100_000),
        (LARGE + "qubit q; bit c; while (!c) { h q; h q; c = measure q; }", 1000),
    ],
)
def test_a_while_that_does_not_end_fails_within_the_budget(outcore, body, turns):
    words = program(outcore, body)
    least = outcore.least(*words)
    saying = f"has not ended after {turns} turns; if it does end, raise --max-turns"
    outcome = outcore.fails(1, *words, "--memory", least, saying=saying)
    assert f"c.qasm:2:{body.index('while') + 1}: " in outcome.stderr
    assert outcome.peak <= least


def test_turns_are_counted_for_each_outermost_loop(outcore):
    inner = "{ int k; while (k < 3) { k += 1; ry(0.1) q; } }"
    words = program(outcore, f"qubit q; for int i in [1:5] {inner}")
    found = outcore.ok(*words, "--max-turns", 3, "--expect", "Z").result["expect"]["Z"]
    assert found == pytest.approx(np.cos(1.5))
    words = program(outcore, f"qubit q; int n; while (n < 5) {{ n += 1; {inner} }}")
    outcore.ok(*words, "--max-turns", 20)
    outcore.fails(1, *words, "--max-turns", 19, saying="after 19 turns")


def test_a_dry_run_gets_past_what_no_shot_would_meet(outcore):
    body = "qubit q; bit[1] c; while (!c) { h q; c = measure q; } uint[4] n = 8 / c;"
    assert outcore.ok(*program(outcore, body), "--dry-run").json["plan"]["passes"] > 0
    assert counts_of(outcore, body) == {"1": SHOTS}


@pytest.mark.parametrize(
    ("statement", "saying"),
    [
        ("n = 1 / n;", "this divides by zero"),
        ("c[n + 2] = true;", "an index here is out of range"),
        ("if (c << n - 1) {}", "this shifts by a negative number"),
        ("if (1.0 / n > 1) {}", "a result here is not a finite number"),
        ("n = ~wide;", "a number here is too large"),
    ],
)
def test_what_has_no_value_fails_at_its_statement(outcore, statement, saying):
    words = program(outcore, f"qubit q; bit[2] c; bit[70] wide; int n;\n{statement}")
    outcore.fails(1, *words, saying=f"c.qasm:3:1: {saying}")


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


OPERATORS = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": quotient},
    **{"%": lambda a, b: a - b * quotient(a, b), "&": operator.and_, "|": operator.or_},
    **{"^": operator.xor, "<": operator.lt, ">=": operator.ge, "==": operator.eq},
    **{"<<": operator.lshift, ">>": operator.rshift, "**": operator.pow},
}


@pytest.mark.parametrize("kind", ["uint", "int"])
@pytest.mark.parametrize("width", [5, 33, 64])
def test_arithmetic_is_pythons_wrapped_to_the_type(outcore, kind, width):
    random = np.random.default_rng(width)
    least = -(2 ** (width - 1)) if kind == "int" else 0
    body, expected = f"qubit q; {kind}[{width}] a; {kind}[{width}] b; {kind}[{width}] r;", []
    for symbol, function in [*OPERATORS.items()] * 8:
        a, b = (least + int.from_bytes(random.bytes(8), "little") % 2**width | 1 for _ in "ab")
        b = b % 11 if symbol in ("<<", ">>", "**") else b
        body += f"a = {a}; b = {b}; r = a {symbol} b; bit[70] c{len(expected)} = r;\n"
        expected.append(((function(a, b) - least) % 2**width + least) % 2**70)
    (key,) = counts_of(outcore, body + "bool m = measure q;")
    assert [int(bits, 2) for bits in reversed(key.split())] == expected


def test_pytkets_registers_compute_in_words(outcore):
    text = """OPENQASM 2.0; include "hqslib1.inc"; qreg q[1]; creg a[3]; creg b[5]; creg c[2];
        a = 5; b = ((a * a) + a); c[0] = (a[0] & (~ a[1]));
        if(b>29) x q[0]; measure q[0] -> c[1];"""
    result = outcore.ok("circuit", outcore.write("c.qasm", text), "--shots", 3).result
    assert result["counts"] == {"11 11110 101": 3}


def test_brakets_feed_forward_resets_a_qubit(outcore):
    body = """bit[2] b; h $0; cnot $0, $1; measure_ff(7) $0; cc_prx(pi, 0.0, 7) $0;
        b[0] = measure $0; b[1] = measure $1;"""
    check_counts(counts_of(outcore, body), {"00": 0.5, "10": 0.5}, SHOTS)


def test_brakets_expectation_is_reported_and_its_basis_is_not_passed_over(outcore):
    words = program(outcore, "ry(1) $0;\n#pragma braket result expectation x($0)")
    assert outcore.ok(*words).result["expect"] == {"X0": pytest.approx(np.sin(1))}
    outcore.fails(2, *words, "--shots", 9, saying="c.qasm:3:1: this pragma asks for shots in")
