"""`outcore circuit` as a user meets it: its results, its budget, and its refusals."""

import json
import signal
import subprocess
import time

import numpy as np
import pytest
from conftest import ROOT
from random_circuit import RandomCircuit, check_counts, check_unitary

HEAD = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'
BELL = "qreg q[2]; h q[0]; cx q[0], q[1];"


def circuit(outcore, body):
    return "circuit", outcore.write("c.qasm", HEAD + body)


def layers(qubits, depth):
    """Each qubit meets others far from it."""
    random = np.random.default_rng(0)
    body = f"qreg q[{qubits}];\n"
    for _ in range(depth):
        for a, b in random.permutation(qubits)[: qubits // 2 * 2].reshape(-1, 2):
            body += f"ry({random.random()}) q[{a}]; rx({random.random()}) q[{b}];"
            body += f"cx q[{a}], q[{b}];\n"
    return body


def test_keys_are_qiskits_with_several_registers(outcore):
    body = """qreg a[2]; qreg b[3]; creg low[2]; creg unused[1]; creg high[3];
        x a[1]; x b[0]; measure a -> low; measure b -> high;"""
    result = outcore.ok(*circuit(outcore, body), "--shots", 7, "--expect", "IIZII").result
    assert result["counts"] == {"001 0 10": 7}
    assert result["top"] == {"00110": 1}
    assert result["expect"] == {"IIZII": -1}
    assert (result["qubits"], result["simulated_qubits"]) == (5, 2)


def test_a_wide_register_is_compared_with_a_literal_of_300_bits(outcore):
    body = f"""qreg q[2]; creg c[300]; creg d[1]; h q[0];
        measure q[0] -> c[299]; measure q[0] -> c[64];
        if (c == {2**299 + 2**64}) x q[1];
        measure q[1] -> d[0];"""
    counts = outcore.ok(*circuit(outcore, body), "--shots", 999, "--seed", 1).result["counts"]
    check_counts(counts, {"0 " + "0" * 300: 0.5, f"1 {2**299 + 2**64:b}": 0.5}, 999)


@pytest.mark.parametrize(
    ("text", "angle"),
    [("-pi/2^2", -np.pi / 4), ("1-2-3", -4), ("+-1", -1), ("1e-3", 0.001), (".5", 0.5)],
)
def test_angles_are_read_as_in_mathematics(outcore, text, angle):
    words = circuit(outcore, f"qreg q[1]; ry({text}) q[0];")
    found = outcore.ok(*words, "--expect", "X", "--expect", "Z").result["expect"]
    assert found == pytest.approx({"X": np.sin(angle), "Z": np.cos(angle)}, abs=1e-15)


def test_inputs_and_physical_qubits(outcore):
    text = 'OPENQASM 3; include "stdgates.inc"; input float[64] t; ry(t) $13; cx $13, $126;'
    words = "circuit", outcore.write("c.qasm", text), "--expect", "Z126"
    result = outcore.ok(*words, "--set", "t=pi/3").result
    assert (result["qubits"], result["expect"]["Z126"]) == (127, pytest.approx(0.5))
    outcore.fails(2, *words, saying="--set")


def test_the_example_teleports(outcore):
    words = "circuit", ROOT / "examples/circuit/teleport.qasm", "--set", "theta=pi/3", "--seed", 1
    odds = {f"{one} {sent:02b}": (3 - 2 * one) / 16 for one in range(2) for sent in range(4)}
    check_counts(outcore.ok(*words).result["counts"], odds, 1024)


def test_idle_qubits_cost_no_memory(outcore):
    words = circuit(outcore, "qreg q[500]; creg c[500]; h q[33]; cx q[33], q[499]; measure q -> c;")
    both = f"{2**499 + 2**33:b}"
    outcore.write("a.txt", f"{both}\n{1:0500b}\n")
    asked = [f"--expect={pauli}" for pauli in ("Z33,Z499", "x33 x499", "X0", "Z0,Z33", "Z7")]
    result = outcore.ok(*words, *asked, "--amplitudes=a.txt", "--shots=99", "--memory=20M").result
    assert list(result["expect"].values()) == pytest.approx([1, 1, 0, 0, 1])
    assert result["counts"].keys() == result["top"].keys() == {both, "0" * 500}
    assert sum(result["amplitudes"].values(), []) == pytest.approx([0.5**0.5, 0, 0, 0])


def test_a_saved_state_has_its_idle_qubits_and_its_swaps(outcore):
    words = circuit(outcore, "qreg q[12]; x q[1]; h q[5]; swap q[1], q[10]; swap q[5], q[0];")
    outcore.ok(*words, "--state", "s.npy", "--tile", 7)
    assert np.flatnonzero(np.load("s.npy")).tolist() == [1024, 1025]


def test_the_fourier_transform_is_numpys_and_gathers_only_for_its_hadamards(outcore):
    qubits = 18
    body = f"qreg q[{qubits}];" + "".join(f"ry({n + 1}) q[{n}];" for n in range(qubits))
    outcore.ok(*circuit(outcore, body), "--state", "before.npy")
    for a in reversed(range(qubits)):
        body += f"h q[{a}];" + "".join(f"cp(pi/{2 ** (a - b)}) q[{a}], q[{b}];" for b in range(a))
    body += "".join(f"swap q[{n}], q[{qubits - 1 - n}];" for n in range(qubits // 2))
    assert outcore.ok(*circuit(outcore, body), "--tile", 15).result["passes"] <= 3
    outcore.ok(*circuit(outcore, body), "--tile", 15, "--state", "after.npy")
    expected = np.fft.ifft(np.load("before.npy"), norm="ortho")
    np.testing.assert_allclose(np.load("after.npy"), expected, atol=1e-14)


def test_diagonal_gates_controls_and_swaps_take_no_pass(outcore):
    body = "qreg q[16]; h q;"
    passes = outcore.ok(*circuit(outcore, body), "--tile", 10).result["passes"]
    for a, b in np.random.default_rng(0).permutation(16).reshape(-1, 2):
        body += f"cx q[{a}], q[{b}]; rz(1) q[{b}]; cx q[{a}], q[{b}]; swap q[{a}], q[{b}];"
    body += "".join(f"crx(1) q[{n}], q[0];" for n in range(1, 16))
    assert outcore.ok(*circuit(outcore, body), "--tile", 10).result["passes"] == passes


def test_terms_share_passes(outcore):
    words = *circuit(outcore, "qreg q[16]; ry(1) q;"), "--tile", 12
    passes = outcore.ok(*words).result["passes"]
    pairs = [f"Z{a} Z{b}" for a in range(16) for b in range(a)]
    terms = [*pairs, *(f"X{n}" for n in range(16)), "X" * 16]
    outcore.write("h.txt", "".join(f"1 {term}\n" for term in terms))
    result = outcore.ok(*words, "--observable", "h.txt").result
    assert result["passes"] <= passes + 2
    expected = 120 * np.cos(1) ** 2 + 16 * np.sin(1) + np.sin(1) ** 16
    assert result["observable"] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("ending", ["", "reset q[3]; h q[3]; measure q[9] -> c[0]; h q[9];"])
def test_a_seed_gives_the_same_counts_at_any_budget(outcore, ending):
    body = layers(20, 3) + f"creg c[20]; {ending} measure q -> c;"
    words = *circuit(outcore, body), "--shots", 5000, "--tile", 16
    first = outcore.ok(*words).result
    words = *words, "--seed", first["seed"]
    least = outcore.ok(*words, "--memory", outcore.least(*words), "--threads", 5)
    assert least.json["memory"]["scratch_bytes"] > 0
    assert least.result == first == outcore.ok(*words, "--device", "emulated:3").result
    assert outcore.ok(*words[:-1], first["seed"] + 1).result["counts"] != first["counts"]


@pytest.mark.parametrize("spare_mib", [0, 9, 40])
def test_a_state_larger_than_the_budget_moves_as_planned(outcore, spare_mib):
    words = *circuit(outcore, layers(22, 4)), "--shots", 100, "--expect", "X" * 22, "--top", 3
    whole = outcore.ok(*words)
    assert whole.json["memory"]["scratch_bytes"] == 0
    assert whole.result["passes"] == 1
    words = *words, "--memory", outcore.least(*words) + (spare_mib << 20)
    run, dry = outcore.ok(*words), outcore.ok(*words, "--dry-run").json
    assert run.result["top"] == pytest.approx(whole.result["top"])
    traffic = run.json["traffic"]
    moved = traffic["disk_read_bytes"] + traffic["disk_write_bytes"]
    assert 0 < run.json["memory"]["scratch_bytes"] < moved <= 2 * run.result["passes"] * (16 << 22)
    assert dry["plan"]["passes"] == run.result["passes"]
    assert dry["traffic"] == traffic


def test_everything_is_answered_at_the_least_budget(outcore):
    random = RandomCircuit(3, 19, gates=120)
    least = check_unitary(outcore, random).json["memory"]["minimum_bytes"]
    assert check_unitary(outcore, random, "--memory", least).json["memory"]["scratch_bytes"] > 0


def test_many_outcomes_and_a_long_circuit_keep_the_least_budget(outcore):
    words = *circuit(outcore, "qreg q[20]; h q;"), "--shots", 500_000, "--top", 20_000
    result = outcore.ok(*words, "--memory", outcore.least(*words)).result
    assert len(result["counts"]) == pytest.approx(2**20 * -np.expm1(-500_000 / 2**20), rel=0.01)
    assert list(result["top"]) == [f"{n:020b}" for n in range(20_000)]
    words = circuit(outcore, "qreg q[12];" + "rx(0.0001) q; cz q[0], q[1];\n" * 20_000)
    result = outcore.ok(*words, "--memory", outcore.least(*words), "--expect", "Z5").result
    assert result["expect"]["Z5"] == pytest.approx(np.cos(2), abs=1e-10)


def test_gates_with_large_matrices_keep_the_least_budget(outcore):
    gates = "".join(f"pow(2) @ g q[{n}], q[{n + 1}], q[{(n + 2) % 8}];" for n in range(0, 8, 2))
    words = circuit(
        outcore,
        "qubit[11] q; gate g a, b, c { h a; cx a, b; ry(1) c; cx b, c; rx(1) a; cx c, a; ry(1) b; }"
        f"for int i in [1:2000] {{ {gates} }} h q;",
    )
    outcore.ok(*words, "--memory", outcore.least(*words))


def test_a_tile_that_is_too_small_is_raised(outcore):
    outcome = outcore.ok(*circuit(outcore, "qreg q[9]; h q;"), "--tile", 2)
    assert outcome.json["plan"]["tile"] == 7
    assert "raised to 7" in outcome.json["warnings"][0]


def test_shots_take_time_only_by_their_outcomes(outcore):
    outcome = outcore.ok(*circuit(outcore, BELL), "--shots", 10**12, "--seed", 1)
    check_counts(outcome.result["counts"], {"00": 0.5, "11": 0.5}, 10**12)
    assert "measures nothing" in outcome.json["warnings"][0]


def test_a_thousand_measurements_do_not_wear_the_state_away(outcore):
    body = "qreg q[2]; creg c[2];" + "h q[0]; measure q[0] -> c[0];" * 1000
    words = *circuit(outcore, body + "x q[1]; measure q[1] -> c[1];"), "--precision", "single"
    counts = outcore.ok(*words, "--shots", 100, "--seed", 1).result["counts"]
    check_counts(counts, {"10": 0.5, "11": 0.5}, 100)


def test_the_terminal_shows_a_histogram(outcore):
    words = circuit(outcore, "qreg q[2]; ry(pi/3) q[1];")
    shown = subprocess.check_output([outcore.program, *words, "--shots=1000000"], text=True)
    bars = [(line.split()[0], line.count("#")) for line in shown.splitlines() if "#" in line]
    assert bars == [("00", 40), ("10", 13)] * 2


@pytest.mark.parametrize(
    "text",
    [
        "0.5 ZZ\n-2 YY\n1e-1 II\n",
        "\ufeffMy operator\r\n\r\ncoefficient,pauli\r\n0.5,zz\r\n-2,yy\r\n,\r\n0.1,ii",
        '"ZZ";0.5\r"YY";-2\r"II";0.1\r',
        "# from OpenFermion\n(0.5+0j) [Z0 Z1] +\n(-2-0j) [Y0 Y1] +\n0.1 []\n",
        "+0.5 * Z0,Z1\n- 2 * Y1Y0 # paired\n\t.1\tI\n",
    ],
)
def test_an_observable_as_users_write_it(outcore, text):
    words = *circuit(outcore, BELL), "--observable", outcore.write("h.txt", text)
    assert outcore.ok(*words).result["observable"] == pytest.approx(2.6)


@pytest.mark.parametrize(
    "text",
    [
        "SparsePauliOp(['IZX', 'ZII', 'III'],\n   coeffs=[ 5.e-01+0.j, -2.  +0.j,  3.  -0.j])",
        "[('IZX', (0.5+0j)),\n (Pauli('ZII'), np.complex128(-2+0j)), (3, 'III')]",
        "[('XZ', [0, 1], np.float64(0.5)), ('Z', [2], -2), ('', [], 3)]",
        '# JSON\n[\n ["IZX", 0.5],\n ["ZII", -2],\n ["III", 3]\n]',
        "{'IZX': 0.5, 'Z2': -2, 'III': 3}",
        "<SparseObservable with 3 terms on 3 qubits: (0.5+0j)(Z_1 X_0) + (-2+0j)(Z_2) + (3+0j)()>",
        "QubitOperator:\n0.5 [X0 Z1] +\n-2.0 [Z2] +\n3 []",
        "{((0, 'X'), (1, 'Z')): 0.5, ((2, 'Z'),): -2.0, (): (3+0j)}",
        "(\n    (0.5 * X(0)) @ Z(1)\n  + -2 * (Z(2) + -1.5 * I([0, 1]))\n)",
        "0.5 * PauliX(wires=[0]) @ Z(1)\n-2 * Z(2)\n3.0 * I",
        "0.500*X(q(0))*Z(q(1))-2.000*Z(q(2))+3.000*I",
        "{(Xq[0], Zq[1]): 0.5, (Zq[2]): -2, (): 3}",
        "0.5 IZX - 2 * ZII + 3",
    ],
)
def test_an_operator_as_its_library_prints_it(outcore, text):
    words = circuit(outcore, "qreg q[3]; ry(1) q[0]; ry(2) q[1]; ry(3) q[2];")
    found = outcore.ok(*words, "--observable", outcore.write("h.txt", text)).result["observable"]
    assert found == pytest.approx(0.5 * np.sin(1) * np.cos(2) - 2 * np.cos(3) + 3)


def test_a_long_operator_on_one_line_keeps_the_least_budget(outcore):
    outcore.write("h.txt", "+".join(["Z(0)@Z(1)"] * 100_000))
    words = *circuit(outcore, BELL), "--observable", "h.txt"
    outcome = outcore.ok(*words, "--memory", outcore.least(*words))
    assert outcome.result["observable"] == pytest.approx(100_000)


def test_bit_strings_as_users_write_them(outcore):
    outcore.write("a.txt", '\ufeffbits\r\n"11"\r\n\r\n0 1\r\n|11>')
    outcome = outcore.ok(*circuit(outcore, BELL), "--amplitudes", "a.txt")
    assert outcome.result["amplitudes"] == {"11": [pytest.approx(0.5**0.5), 0], "01": [0, 0]}
    assert not outcome.json["warnings"]
    outcore.write("a.txt", "['11', '01']")
    assert (
        outcore.ok(*circuit(outcore, BELL), "--amplitudes", "a.txt").result["amplitudes"]
        == outcome.result["amplitudes"]
    )


@pytest.mark.parametrize(
    ("option", "text", "saying"),
    [
        ("--observable", "1 ZZ\n0,5 XX", "in.txt:2:3: a line has one coefficient; write a decimal"),
        ("--observable", "1 ZZZ", "in.txt:1:3: this Pauli string has 3 letters"),
        ("--observable", "1 ZZ\n2 ZQ", "in.txt:2:3: expected a Pauli string"),
        ("--observable", "ZZ\n1 XX", "in.txt:1:1: expected a coefficient"),
        ("--observable", "1+2j XY", "in.txt:1:1: an observable's coefficients must be real"),
        ("--observable", "1e999 XY", "in.txt:1:1: this is not a coefficient"),
        ("--observable", "nan XY\n1 ZZ", "in.txt:1:1: expected a coefficient"),
        ("--observable", "# none\n", "no line with a coefficient"),
        ("--observable", "ZZIl 1\n1 ZZ", "in.txt:1:1: expected a Pauli string"),
        ("--observable", "2\n1 ZZ\n1 XX", "in.txt:1:1: a number alone may be a count"),
        ("--observable", "ZZ,1\nXX,(1.25)", "in.txt:2:5: a spreadsheet may mean a negative"),
        ("--observable", "1 ZZ\n0.25", "in.txt:2:1: a number alone"),
        ("--observable", "2\n-1 * Z(0)", "in.txt:1:1: a number alone"),
        ("--observable", "offset -1.1\n1 ZZ", "if the line is a title, put # before it"),
        ("--observable", "ZQ 0.5\n1 ZZ", "in.txt:1:1: expected a Pauli string"),
        ("--observable", "SparsePauliOp(['XX', ...], coeffs=[1])", "terms were left out"),
        ("--observable", "SparsePauliOp(['XX'], coeffs=[1, 2])", "1 Pauli strings, but 2 coeff"),
        ("--observable", "[('XX', [0], 1)]", "one qubit for each letter"),
        ("--observable", "[('XX', 1), ('ZZ', 2j)]", "in.txt:1:20: an observable's coefficients"),
        ("--observable", "[('XX', 1), ('ZZ', 2)", "but it ends"),
        ("--observable", "X(0) @ (0.5+0j) * Y(0)", "qubit 0 is named twice"),
        ("--observable", "X(0) @ (Y(1) + Z(1))", "expand the product"),
        ("--observable", "<SparseObservable with 1 term on 2 qubits: (1+0j)(+_1)>", "expected a P"),
        ("--amplitudes", "O1\n11", "in.txt:1:1: expected 0 or 1"),
        ("--amplitudes", "['0', '1']", "this line has 1 bits"),
        ("--amplitudes", "O101\n11", "in.txt:1:1: expected 0 or 1"),
        ("--amplitudes", "01\n1", "in.txt:2:1: this line has 1 bits"),
        ("--amplitudes", "01\n12", "in.txt:2:2: expected 0 or 1"),
    ],
)
def test_a_bad_list_is_refused_at_its_place(outcore, option, text, saying):
    outcore.fails(2, *circuit(outcore, BELL), option, outcore.write("in.txt", text), saying=saying)


@pytest.mark.parametrize(
    ("body", "options", "saying"),
    [
        (BELL, ["--expect", "Z2"], "no such qubit"),
        (BELL, ["--expect", "Z0,X0"], "qubit 0 is named twice"),
        (BELL, ["--state", "s.txt"], "must end in .npy"),
        (BELL, ["--state", "none/s.npy"], "none"),
        (BELL, ["--amplitudes", "none.txt"], "none.txt"),
        ("", [], "declares no qubits"),
        ("qreg q[2];\ncx q[1], q[1];", [], 'c.qasm:4:1: "cx" is given the same qubit twice'),
        ("qreg q[1];\ngate g a { g a; }", [], "c.qasm:4:12:"),
        ("qreg q[70]; h q;", [], "70 qubits would need 16 ZiB"),
        ("qreg q[70];", ["--state", "s.npy", "--precision", "single"], "would need 8 ZiB"),
        (BELL + "\n reset q[0];", ["--top", 1], "c.qasm:4:2: after this reset in mid-circuit"),
        (BELL + "creg c[2];\nmeasure q -> c; h q;", ["--state", "s.npy"], "4:1: after this meas"),
    ],
)
def test_refusals(outcore, body, options, saying):
    outcore.fails(2, *circuit(outcore, body), *options, saying=saying)


def test_a_state_beyond_the_disk_is_refused_but_can_be_planned(outcore):
    words = *circuit(outcore, "qreg q[46]; h q;"), "--device", "cpu"
    outcore.fails(1, *words, saying="the state of 46 qubits needs 1 PiB")
    plan = outcore.ok(*circuit(outcore, layers(36, 8)), "--memory=64G", "--dry-run").json
    assert plan["memory"]["scratch_bytes"] > 0.9 * 2**40


SLOW_TO_READ = """qubit[3] q; gate g(t) a, b, c { rx(t) a; cx a, b; h c; cx b, c; }
    for int i in [1:30000] { pow(0.3) @ g(i) q[0], q[1], q[2]; }"""


@pytest.mark.parametrize("body", [layers(24, 600), SLOW_TO_READ], ids=["running", "reading"])
def test_a_signal_stops_long_work_and_leaves_no_file(outcore, body):
    words = *circuit(outcore, body), "--state", "s.npy", "--device", "cpu", "--json"
    before = outcore.snapshot()
    with subprocess.Popen([outcore.program, *words], stdout=subprocess.PIPE) as process:
        time.sleep(1)
        process.send_signal(signal.SIGTERM)
        assert json.loads(process.communicate(timeout=10)[0])["error"] == "interrupted"
    assert outcore.snapshot() == before


def test_the_sweep_and_the_report_take_a_circuit(outcore):
    words = circuit(outcore, layers(24, 3))
    points = outcore.ok(*words, "--sweep", "--memory", "1G").json["sweep"]
    assert points[0]["scratch_bytes"] > points[-1]["scratch_bytes"] == 0
    outcore.ok(*words, "--memory", "100M", "--report", "r.html", "--trace", "t.json")
    assert '"gates"' in (outcore.folder / "t.json").read_text()
