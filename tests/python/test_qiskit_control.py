"""Qiskit's circuits with control flow, variables and evolutions."""

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import Clbit, Qubit
from qiskit.circuit.classical import expr, types
from qiskit.circuit.library import PauliEvolutionGate, get_standard_gate_name_mapping
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit.synthesis import SuzukiTrotter

import outcore


def test_while_switch_box_and_variables():
    circuit = QuantumCircuit(3, 3)
    bits = circuit.cregs[0]
    wanted = circuit.add_input("wanted", types.Uint(4))
    successes = circuit.add_var("successes", expr.lift(0, types.Uint(4)))
    with circuit.while_loop(expr.less(successes, wanted)):
        circuit.h(0)
        circuit.measure(0, 0)
        with circuit.if_test((bits[0], 0)):
            circuit.continue_loop()
        circuit.store(successes, expr.add(successes, 1))
        with circuit.box():
            circuit.delay(circuit.add_stretch("pause"), 1)
            circuit.rxx(np.pi, 1, 2)
    circuit.measure(1, 1)
    with circuit.switch(bits) as case:
        with case(0, 3):
            circuit.x(2)
        with case(case.DEFAULT):
            circuit.store(bits, expr.bit_and(bits, expr.bit_not(expr.lift(1, types.Uint(3)))))
    circuit.measure(2, 2)
    assert outcore.circuit(circuit, shots=30, set={"wanted": 3}).counts == {"011": 30}
    assert outcore.circuit(circuit, shots=30, set={wanted: np.int8(2)}).counts == {"000": 30}
    with pytest.raises(ValueError, match="need values, from set=: wanted"):
        outcore.circuit(circuit)
    with pytest.raises(ValueError, match="cannot be 16"):
        outcore.circuit(circuit, set={"wanted": 16})
    with pytest.raises(outcore.Error, match="has not ended after 2 turns"):
        outcore.circuit(circuit, set={"wanted": 3}, max_turns=2)


def test_a_loop_keeps_the_phase_of_each_turn():
    looped, unrolled = QuantumCircuit(2), QuantumCircuit(2)
    with looped.for_loop(range(3)) as turn, looped.box():
        looped.ecr(0, 1)
        looped.sxdg(1)
        looped.rzx(0.3 * turn, 1, 0)
    for turn in range(3):
        unrolled.ecr(0, 1)
        unrolled.sxdg(1)
        unrolled.rzx(0.3 * turn, 1, 0)
    state = outcore.circuit(looped, state=True).state
    np.testing.assert_allclose(state, Statevector(unrolled).data, atol=1e-12)


def test_bits_outside_registers_make_one_key():
    circuit = QuantumCircuit([Qubit(), Clbit(), Clbit()])
    circuit.x(0)
    circuit.measure(0, 1)
    assert outcore.circuit(circuit, shots=2).counts == {"10": 2}


def test_an_evolution_is_exact_unless_a_formula_is_chosen():
    def evolution(terms, **synthesis):
        inner = QuantumCircuit(2)
        inner.append(PauliEvolutionGate(SparsePauliOp(terms), 0.7, **synthesis), [0, 1])
        circuit = QuantumCircuit(2)
        circuit.h(0)
        circuit.append(inner.to_gate(), [1, 0])
        return circuit

    with pytest.raises(ValueError, match="do not commute"):
        outcore.circuit(evolution(["XI", "ZZ"]))
    chosen = evolution(["XI", "ZZ"], synthesis=SuzukiTrotter(order=6, reps=8))
    for circuit in evolution(["XX", "ZZ"]), chosen, evolution(["XI", "ZZ"]).decompose(reps=2):
        state = outcore.circuit(circuit, state=True).state
        np.testing.assert_allclose(state, Statevector(circuit).data, atol=1e-9)


@pytest.mark.parametrize("turns", [range(2, 0, -1), range(5, 0, -2), range(0, 3, -1)])
def test_a_loop_that_counts_down(turns):
    circuit = QuantumCircuit(1)
    with circuit.for_loop(turns) as turn:
        circuit.ry(turn * 0.1 + 0.3, 0)
    angle = sum(turn * 0.1 + 0.3 for turn in turns)
    assert outcore.circuit(circuit, expect=["Z"]).expect["Z"] == pytest.approx(np.cos(angle))


def test_every_standard_gate_keeps_its_phase():
    dice = np.random.default_rng(0)
    for name, gate in get_standard_gate_name_mapping().items():
        if name in ("measure", "reset", "delay"):
            continue
        circuit = QuantumCircuit(4, global_phase=0.3)
        for qubit in range(4):
            circuit.u(*dice.random(3), qubit)
        qubits = dice.permutation(4)[: gate.num_qubits].tolist()
        circuit.append(gate.base_class(*dice.random(len(gate.params))), qubits)
        state = outcore.circuit(circuit, state=True).state
        np.testing.assert_allclose(state, Statevector(circuit).data, atol=1e-12, err_msg=name)


def test_counts_of_plain_gates_go_by_their_registers():
    circuit = QuantumCircuit(QuantumRegister(3), ClassicalRegister(1), ClassicalRegister(2))
    circuit.x([0, 1])
    circuit.reset(1)
    circuit.barrier()
    circuit.measure([0, 1, 2], [2, 0, 1])
    assert outcore.circuit(circuit, shots=5).counts == {"10 0": 5}
