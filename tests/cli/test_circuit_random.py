"""Random circuits against a naive simulator. OUTCORE_SEEDS asks for more of them."""

import os

import pytest
from random_circuit import RandomCircuit, check_dynamic, check_unitary

SEEDS = int(os.environ.get("OUTCORE_SEEDS", 24))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_state_of_any_size_is_right_in_any_tiles(outcore, seed):
    qubits = 1 + seed * 7 % 18
    circuit = RandomCircuit(seed, qubits, gates=20 + seed * 37 % 200)
    check_unitary(outcore, circuit, single=seed % 3 == 0)
    tile = max(7, qubits - 1 - seed % 7)
    device = ("cpu", "emulated:2")[seed % 2]
    check_unitary(outcore, circuit, "--tile", tile, "--device", device, single=seed % 3 == 1)


@pytest.mark.parametrize("seed", range(SEEDS // 24))
@pytest.mark.parametrize("single", [False, True])
def test_several_sweeps_in_each_of_several_passes_are_right(outcore, seed, single):
    circuit = RandomCircuit(seed, 20, gates=100)
    assert check_unitary(outcore, circuit, "--tile", 18, single=single).result["passes"] > 1


@pytest.mark.parametrize("seed", range(SEEDS))
def test_counts_follow_measurements_and_resets_in_mid_circuit(outcore, seed):
    circuit = RandomCircuit(seed, 2 + seed * 5 % 16, gates=80, forks=1 + seed % 6)
    circuit.add_measurement(seed % 3)
    options = [
        (),
        ("--tile", max(7, circuit.qubits - 3)),
        ("--device", "emulated:2", "--precision", "single"),
    ]
    check_dynamic(outcore, circuit, *options[seed % 3])


@pytest.mark.parametrize("tile", [7, 9])
def test_a_circuit_of_many_graphs_is_right(outcore, tile):
    check_unitary(outcore, RandomCircuit(5, 9, gates=12000), "--tile", tile)
