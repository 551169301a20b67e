"""Random circuits as OpenQASM 3, and a naive simulator of them."""

import numpy as np
from scipy import stats


def u(theta, phi, lam):
    cos, sin = np.cos(theta / 2), np.sin(theta / 2)
    return np.array(
        [[cos, -np.exp(1j * lam) * sin], [np.exp(1j * phi) * sin, np.exp(1j * (phi + lam)) * cos]]
    )


PAULI = {
    "I": np.eye(2),
    "X": np.array([[0, 1], [1, 0]]),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.diag([1, -1]),
}
# By name: the count of angles, and the matrix.
GATES = {
    "U": (3, u),
    "h": (0, lambda: np.array([[1, 1], [1, -1]]) / np.sqrt(2)),
    "x": (0, lambda: PAULI["X"]),
    "z": (0, lambda: PAULI["Z"]),
    "p": (1, lambda a: np.diag([1, np.exp(1j * a)])),
    "rz": (1, lambda a: np.diag(np.exp([-0.5j * a, 0.5j * a]))),
    "swap": (0, lambda: np.eye(4)[[0, 2, 1, 3]]),
    "zz": (1, lambda a: np.diag(np.exp(0.5j * a * np.array([-1, 1, 1, -1])))),
    "gphase": (1, lambda a: np.exp([[1j * a]])),
}
PRELUDE = """OPENQASM 3.0;
include "stdgates.inc";
gate zz(t) a, b { cx a, b; rz(t) b; cx a, b; }
"""


def applied(state, matrix, targets, controls=()):
    """`controls` are pairs of a qubit and its value."""
    qubits = state.size.bit_length() - 1
    tensor = state.reshape((2,) * qubits).copy()
    where = [slice(None)] * qubits
    for qubit, value in controls:
        where[qubits - 1 - qubit] = slice(value, value + 1)
    axes = [qubits - 1 - qubit for qubit in reversed(targets)]
    part = np.moveaxis(tensor[tuple(where)], axes, range(len(axes)))
    part[...] = (matrix @ part.reshape(len(matrix), -1)).reshape(part.shape)
    return tensor.ravel()


def expectation(state, letters):
    image = state
    for qubit, letter in enumerate(reversed(letters)):
        image = applied(image, PAULI[letter], [qubit])
    return np.vdot(state, image).real


class RandomCircuit:
    def __init__(self, seed, qubits, gates, forks=0):
        """With `forks` measurements and resets on the way, some gates depend on the bits."""
        self.random = np.random.default_rng(seed)
        self.qubits = qubits
        self.text = PRELUDE + f"qubit[{qubits}] q;\nbit[3] c;\n"
        self.steps = []
        # Some circuits are mostly diagonal, and some mostly dense.
        self.odds = self.random.dirichlet(np.ones(len(GATES))) + np.eye(len(GATES))[0] / 4
        places = set(self.random.choice(range(gates // 3, gates), forks, replace=False))
        for n in range(gates):
            if n in places:
                self.add_fork()
            self.add_gate(forks > 0 and self.random.random() < 0.2)
        for bit in range(3 if forks else 0):
            if self.random.random() < 0.7:
                self.add_measurement(bit)

    def add_gate(self, conditional):
        random = self.random
        name = random.choice(list(GATES), p=self.odds / self.odds.sum())
        angles = random.uniform(-4, 4, GATES[name][0])
        matrix = GATES[name][1](*angles)
        count = len(matrix).bit_length() - 1
        if count > self.qubits:
            return
        values = random.integers(0, 2, min(random.choice([0, 0, 1, 1, 2, 4]), self.qubits - count))
        # Half of the gates stay among a few qubits, where they can be fused.
        among = self.qubits if random.random() < 0.5 else max(count + len(values), 1)
        qubits = (random.permutation(among) + len(self.steps) // 7)[: count + len(values)]
        qubits %= self.qubits
        condition = (random.integers(3), random.integers(2)) if conditional else None
        self.text += "if (c[{}] == {}) ".format(*condition) if condition else ""
        self.text += "".join("ctrl @ " if value else "negctrl @ " for value in values) + name
        self.text += f"({', '.join(map(str, angles))})" if len(angles) else ""
        self.text += " " + ", ".join(f"q[{qubit}]" for qubit in qubits) + ";\n"
        controls = list(zip(qubits, values, strict=False))
        self.steps.append(("gate", condition, matrix, qubits[len(values) :], controls))

    def add_measurement(self, bit):
        qubit = self.random.integers(self.qubits)
        self.text += f"c[{bit}] = measure q[{qubit}];\n"
        self.steps.append(("measure", qubit, bit))
        return qubit

    def add_fork(self):
        kind = self.random.integers(3)
        qubit = self.random.integers(self.qubits)
        if kind > 0:
            qubit = self.add_measurement(self.random.integers(3))
        if kind < 2:
            self.text += f"reset q[{qubit}];\n"
            self.steps.append(("reset", qubit, None))

    def branches(self):
        """Pairs of the classical bits and a state, whose squared norm is their probability."""
        branches = [((0, 0, 0), np.eye(1, 2**self.qubits, dtype=complex)[0])]
        for step in self.steps:
            branches = [after for before in branches for after in self.after(*step, of=before)]
        return branches

    @staticmethod
    def after(kind, *arguments, of):
        bits, state = of
        if kind == "gate":
            condition, *gate = arguments
            acts = condition is None or bits[condition[0]] == condition[1]
            yield bits, applied(state, *gate) if acts else state
            return
        qubit, bit = arguments
        for value in 0, 1:
            projection = np.zeros((2, 2))
            projection[value if kind == "measure" else 0, value] = 1
            part = applied(state, projection, [qubit])
            if np.linalg.norm(part) > 1e-12:
                yield tuple(value if n == bit else old for n, old in enumerate(bits)), part

    def state(self):
        return self.branches()[0][1]

    def distribution(self):
        odds = {}
        for bits, state in self.branches():
            key = "".join(map(str, reversed(bits)))
            odds[key] = odds.get(key, 0) + np.linalg.norm(state) ** 2
        return odds

    def paulis(self, count):
        odds = self.random.dirichlet(np.ones(4), count)
        return ["".join(self.random.choice(list("IXYZ"), self.qubits, p=p)) for p in odds]


def check_counts(counts, odds, shots):
    """A chi-squared test, with the rare outcomes pooled."""
    assert sum(counts.values()) == shots
    assert all(odds.get(key, 0) > 1e-12 for key in counts)
    common = [key for key in odds if odds[key] * shots >= 10]
    seen = np.array([counts.get(key, 0) for key in common])
    due = np.array([odds[key] * shots for key in common])
    misfit = np.sum((seen - due) ** 2 / due)
    misfit += (seen.sum() - due.sum()) ** 2 / max(10, shots - due.sum())
    assert stats.chi2.sf(misfit, max(1, len(common))) > 1e-6


def check_unitary(outcore, circuit, *options, single=False):
    """Asks everything at once. Returns the outcome."""
    state = circuit.state()
    paulis = circuit.paulis(12)
    weights = circuit.random.normal(size=len(paulis))
    chosen = {f"{n:0{circuit.qubits}b}": state[n] for n in circuit.random.choice(state.size, 9)}
    terms = "".join(f"{weight} {pauli}\n" for weight, pauli in zip(weights, paulis, strict=True))
    outcome = outcore.ok(
        *("circuit", outcore.write("c.qasm", circuit.text), "--state", "s.npy", "--top", 5),
        *(word for pauli in paulis[:4] for word in ("--expect", pauli)),
        *("--observable", outcore.write("h.txt", terms), "--shots", 20000, "--seed", 1),
        *("--amplitudes", outcore.write("a.txt", "\n".join(chosen))),
        *("--precision", "single" if single else "double", *options),
    )
    result, tolerance = outcome.result, 1e-5 if single else 1e-12

    def check(found, expected):
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)

    saved = np.load("s.npy")
    assert saved.dtype == (np.complex64 if single else np.complex128)
    check(saved, state)
    values = [expectation(state, pauli) for pauli in paulis]
    check([result["expect"][pauli] for pauli in paulis[:4]], values[:4])
    check(result["observable"], weights @ values)
    check([complex(*result["amplitudes"][bits]) for bits in chosen], list(chosen.values()))
    odds = np.abs(state) ** 2
    top = list(result["top"].values())
    check(top + [0] * (min(5, odds.size) - len(top)), np.sort(odds)[::-1][:5])
    check(top, [odds[int(bits, 2)] for bits in result["top"]])
    by_key = {f"{n:0{circuit.qubits}b}": p for n, p in enumerate(odds)}
    check_counts(result["counts"], by_key, 20000)
    return outcome


def check_dynamic(outcore, circuit, *options):
    words = "circuit", outcore.write("c.qasm", circuit.text), "--shots", 50000, "--seed", 2
    outcome = outcore.ok(*words, *options)
    check_counts(outcome.result["counts"], circuit.distribution(), 50000)
    return outcome
