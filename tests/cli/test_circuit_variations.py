"""Initial states, sets of parameters, gradients and noise."""

import json
from pathlib import Path

import numpy as np
import pytest
from random_circuit import GATES, PAULI, PRELUDE, applied, check_counts, expectation

NAMES = "a", "b", "c"
ANGLES = {
    "a": lambda a, b, c: a,
    "-b/2": lambda a, b, c: -b / 2,
    "a*c - b": lambda a, b, c: a * c - b,
    "sin(c)**2/(2+b)": lambda a, b, c: np.sin(c) ** 2 / (2 + b),
    "0.7": lambda a, b, c: 0.7,
}
INPUTS = "".join(f"input float {name};" for name in NAMES)


class Ansatz:
    def __init__(self, seed, qubits, gates):
        dice, self.qubits = np.random.default_rng(seed), qubits
        self.steps, lines = [], [PRELUDE, INPUTS, f"qubit[{qubits}] q;"]
        for name in ["h"] * qubits + dice.choice(list(GATES), gates).tolist():
            count, matrix = GATES[name]
            angles = dice.choice(list(ANGLES), count).tolist()
            width = len(matrix(*[0] * count)).bit_length() - 1
            controls = dice.choice([0, 0, 1, 2]) if len(self.steps) >= qubits else 0
            on = np.roll(dice.permutation(qubits), 1)[: controls + width].tolist()
            on = on if len(self.steps) >= qubits else [len(self.steps)]
            power = dice.choice([1, 1, -1, 2]) if len(self.steps) >= qubits else 1
            values = dice.integers(2, size=controls).tolist()
            words = [("negctrl @", "ctrl @")[value] for value in values]
            words += [f"pow({power}) @"] * int(power != 1) + [name, f"({','.join(angles)})"]
            lines.append(f"{' '.join(words)} {','.join(f'q[{n}]' for n in on)};")
            pairs = list(zip(on, values, strict=False))
            self.steps.append((matrix, angles, power, on[controls:], pairs))
        self.text = "\n".join(lines)

    def state(self, values, start=None):
        state = np.eye(1, 2**self.qubits, dtype=complex)[0] if start is None else start
        for matrix, angles, power, targets, controls in self.steps:
            gate = matrix(*(ANGLES[each](*values) for each in angles))
            state = applied(state, np.linalg.matrix_power(gate, power), targets, controls)
        return state


def random_state(qubits):
    state = np.random.default_rng(qubits).normal(size=(2**qubits, 2)) @ [1, 1j]
    return state / np.linalg.norm(state)


def table(outcore, rows):
    lines = [",".join(NAMES), *(",".join(map(str, row)) for row in rows)]
    return outcore.write("sets.csv", "\n".join(lines))


@pytest.mark.parametrize(
    ("qubits", "options"),
    [(4, ()), (9, ("--tile", 7)), (12, ("--precision", "single")), (13, ("--tile", 9))],
)
def test_values_and_gradients_of_many_sets_match_finite_differences(outcore, qubits, options):
    ansatz, dice = Ansatz(qubits, qubits, 70), np.random.default_rng(0)
    paulis = ["".join(dice.choice(list("IIXYZ"), qubits)) for _ in range(5)]
    weights = np.array([[1, 0, 0, 0, 0], [0.5, -2, 1, 0, 0], [0, 3, 0, 0.25, -1]])
    words = ["circuit", outcore.write("c.qasm", ansatz.text), "--expect", paulis[0], *options]
    for n in 1, 2:
        terms = (f"{weight} {pauli}\n" for weight, pauli in zip(weights[n], paulis, strict=True))
        words += "--observable", outcore.write(f"h{n}.txt", "".join(terms))
    start = random_state(qubits) if qubits % 2 else None
    words += () if start is None else ("--initial-state", outcore.save("start.npy", start))
    rows = np.array([[0, 0, 0], [0.3, -1.1, 2]])  # The first makes many gates trivial.
    result = outcore.ok(*words, "--parameters", table(outcore, rows), "--gradient").result

    def values(row):
        state = ansatz.state(row, start)
        return weights @ [expectation(state, pauli) for pauli in paulis]

    assert result["estimated"] == [paulis[0], "h1.txt", "h2.txt"]
    tolerance = 1e-4 if "single" in options else 1e-7
    for row, found in zip(rows, result["sets"], strict=True):
        slopes = [(values(row + step) - values(row - step)) / 2e-6 for step in 1e-6 * np.eye(3)]
        np.testing.assert_allclose(found["values"], values(row), atol=tolerance / 10)
        np.testing.assert_allclose(found["gradients"], np.transpose(slopes), atol=tolerance)
    settings = [
        word for name, x in zip(NAMES, row, strict=True) for word in ("--set", f"{name}={x}")
    ]
    (alone,) = outcore.ok(*words, *settings, "--gradient").result["sets"]
    np.testing.assert_allclose(alone["gradients"], np.transpose(slopes), atol=tolerance)


def test_a_long_circuit_is_undone_in_several_stretches(outcore):
    text = (
        "input float a; qubit[2] q; for int n in [1:5000] { rx(a / 5000) q[0]; swap q[0], q[1]; }"
    )
    sets = outcore.write("sets.txt", "a\n1\n2")
    words = outcore.write("c.qasm", text), "--expect", "Z0", "--gradient", "--parameters", sets
    found = [each["gradients"][0][0] for each in outcore.ok("circuit", *words).result["sets"]]
    np.testing.assert_allclose(found, -np.sin([0.5, 1]) / 2)


def test_a_gradient_has_the_same_bits_in_its_least_budget_on_ranks_and_after_a_kill(outcore):
    words = (
        *("circuit", outcore.write("c.qasm", Ansatz(0, 19, 40).text), "--tile", 15, "--seed", 1),
        *("--initial-state", outcore.save("start.npy", random_state(19)), "--gradient"),
        *("--expect", "X18,Y7,Z0", "--parameters", table(outcore, [[1, 2, 3], [3, 2, 1]])),
    )
    expected = outcore.ok(*words).result
    tight = outcore.ok(*words, "--memory", outcore.least(*words))
    assert tight.result == expected
    assert tight.json["memory"]["scratch_bytes"] > 0
    assert outcore.ok(*words, ranks=2).result == expected
    assert outcore.ok(*words, "--dry-run").json["plan"]["passes"] == expected["passes"]
    kept = *words, "--checkpoint", "ck"
    often = "--checkpoint-every", 1e-9
    assert outcore.run(*kept, *often, kill=400, after="ck/outcore.manifest").status != 0
    resumed = outcore.ok(*kept)
    assert resumed.json["resumed"]
    assert resumed.result == expected


@pytest.mark.parametrize("qubits", [3, 10])
def test_an_initial_state_is_carried_through_swaps_to_a_saved_one(outcore, qubits):
    ansatz, start = Ansatz(1, qubits, 0), random_state(qubits)
    ansatz.steps.append((GATES["swap"][1], [], 1, [0, qubits - 1], []))
    program = outcore.write("c.qasm", f"{ansatz.text} swap q[0], q[{qubits - 1}];")
    settings = "--set", "a=1", "--set", "b=1", "--set", "c=1", "--tile", 7
    files = "--initial-state", outcore.save("start.npy", start[:, None]), "--state", "end.npy"
    outcore.ok("circuit", program, *settings, *files)
    np.testing.assert_allclose(np.load("end.npy"), ansatz.state([1, 1, 1], start), atol=1e-14)


def test_an_initial_state_is_measured_and_reset_before_any_gate(outcore):
    text = "qubit[2] q; bit[3] c; c[0] = measure q[0]; reset q[0]; c[1] = measure q[0];"
    program = outcore.write("c.qasm", text + "c[2] = measure q[1];")
    start = outcore.save("start.npy", np.array([0.6, 0, 0, 0.8]))
    result = outcore.ok("circuit", program, "--initial-state", start, "--seed", 1).result
    check_counts(result["counts"], {"000": 0.36, "101": 0.64}, 1024)


def noise_file(outcore, *errors):
    return outcore.write("noise.json", json.dumps({"errors": errors}))


def damping(rate, operation, **more):
    kraus = [[[1, 0], [0, (1 - rate) ** 0.5]], [[0, [0, rate**0.5]], [0, 0]]]
    term = [{"name": "kraus", "qubits": [0], "params": kraus}]
    error = {"type": "qerror", "instructions": [term], "probabilities": [1]}
    return {**error, "operations": [operation], **more}


@pytest.mark.parametrize("options", [(), ("--tile", 7, "--precision", "single")])
def test_noise_follows_the_gates_that_it_names(outcore, options):
    text = "qubit[8] q; x q; id q[7]; id q[7]; h q[0];"
    errors = damping(0.5, "id"), damping(0.2, "x", gate_qubits=[[1]])
    asked = [word for pauli in ("Z7", "Z1", "Z2", "X0") for word in ("--expect", pauli)]
    words = outcore.write("c.qasm", text), "--noise", noise_file(outcore, *errors), *options
    result = outcore.ok("circuit", *words, *asked, "--trajectories", 10**6, "--seed", 1).result
    (found,) = result["sets"]
    np.testing.assert_allclose(found["values"], [0.5, -0.6, -1, -1], atol=4e-3)
    np.testing.assert_allclose(found["errors"], [0.75**0.5 / 1e3, 0.8e-3, 0, 0], atol=1e-5)


def test_the_norm_survives_a_long_run_of_strong_noise(outcore):
    text = "qubit q; for int n in [1:3000] { x q; }"
    words = outcore.write("c.qasm", text), "--noise", noise_file(outcore, damping(0.5, "x"))
    asked = "--expect", "Z", "--trajectories", 50, "--seed", 1, "--precision", "single"
    assert abs(outcore.ok("circuit", *words, *asked).result["expect"]["Z"] - 1 / 3) < 0.5


def test_a_condition_reads_the_misread_bit(outcore):
    text = "qubit[2] q; bit[2] c; c[0] = measure q[0]; if (c[0]) x q[1]; c[1] = measure q[1];"
    error = {
        "type": "roerror",
        "operations": ["measure"],
        "probabilities": [[0.8, 0.2], [0.4, 0.6]],
    }
    words = outcore.write("c.qasm", text), "--noise", noise_file(outcore, error)
    counts = outcore.ok("circuit", *words, "--shots", 10**5, "--seed", 1).result["counts"]
    check_counts(counts, {"00": 0.64, "10": 0.16, "01": 0.08, "11": 0.12}, 10**5)


@pytest.mark.parametrize(
    "text",
    [
        "a;b;\r\n1;2;\r\n;\r\n",
        "# Made\n# a,b\n1 2\n",
        '\ufeff"a", "b"\n+1.0, 2e0',
        "# Angles\nb a\n2\t1 # First\n",
    ],
)
def test_a_table_is_read_as_programs_save_it(outcore, text):
    program = outcore.write("c.qasm", "input float a; input float b; qubit q; rx(a - 3 * b) q;")
    words = "circuit", program, "--expect", "Z", "--parameters", outcore.write("t.csv", text)
    assert outcore.ok(*words).result["sets"][0]["values"] == [pytest.approx(np.cos(5))]


SETS = "--expect Z --parameters f"
SLOPE = "--expect Z --set a=0 --gradient"
NOISY = "--set a=0 --noise f"
PAIR = {"name": "unitary", "qubits": [0, 1], "params": [np.kron(PAULI["X"], PAULI["Z"]).tolist()]}


@pytest.mark.parametrize(
    ("body", "words", "file", "saying"),
    [
        ("", SETS, "0.5\n1", "f:1:1: the first line must name"),
        ("", SETS, "a\n0,5", "f:2:1: expected a finite number"),
        ("", SETS, "a,b\n1", "f:2:1: this line has 1 value"),
        ("", SETS, "a\n1\n#DIV/0!", "f:3:1: this is a spreadsheet's error"),
        ("", "--set a=1 --observable f", "1,Z\n#N/A,X", "f:2:1: this is a spreadsheet's error"),
        ("", SETS, "t[0]\n1", "Qiskit exports t[0] as _t_0_"),
        ("", SETS, "a,b\n1,2", 'has no input "b"'),
        ("", SETS + " --top 1", "a\n1", "--top describes one state"),
        ("", SETS + " --set a=1", "a\n1", "from both"),
        ("", "--parameters f", "a\n1", "--parameters needs"),
        ("rx(1 / a) q;", SETS, "a\n1\n0", "not a finite number in set 2"),
        ("input angle b;", SETS, "a b\n1 7", '"b" in set 1: an "angle" is at least 0'),
        ("if (a > 0) x q;", SLOPE, "", "only in a gate's angles"),
        ("pow(a) @ x q;", SLOPE, "", "only in a gate's angles"),
        ("pow(0.5) @ rx(a) q;", SLOPE, "", 'a fractional "pow"'),
        ("reset q;", SLOPE, "", "no single state for --gradient"),
        ("", NOISY, "{'errors': []}", "f:1:2: this is not JSON"),
        ("", NOISY, [damping(0.1, "h") | {"probabilities": [0.5]}], "errors[0]: its probabilities"),
        ("", NOISY, [damping(0.1, "h") | {"instructions": [[PAIR]]}], "acts on 2 qubits"),
        ("", NOISY + " --top 1", [damping(0.1, "h")], "noise of this statement there is no single"),
    ],
)
def test_refusals(outcore, body, words, file, saying):
    outcore.write("f", file if isinstance(file, str) else json.dumps({"errors": file}))
    program = outcore.write("c.qasm", f"input float a; qubit q; h q; {body}")
    outcore.fails(2, "circuit", program, *words.split(), saying=saying)


@pytest.mark.parametrize(
    ("start", "saying"), [([1.0, 1.0], "must be 1, and is 1.41421"), ([1.0, 0, 0], "shape (3)")]
)
def test_a_wrong_initial_state_leaves_no_output(outcore, start, saying):
    words = outcore.write("c.qasm", "qubit q;"), "--initial-state", outcore.save("s.npy", start)
    outcore.fails(2, "circuit", *words, "--state", "end.npy", saying=saying)
    assert not Path("end.npy").exists()
