"""How a checkpoint knows a call. What is stored there must never change."""

import io
import os
import zipfile
from collections.abc import Mapping
from typing import IO, Any, cast

import numpy as np

from ._options import as_text
from ._qasm import PLAIN
from ._qiskit import as_openqasm, export

FLAGS = {"keep_unconverged", "directed", "undirected", "unweighted", "zero_edges", "gradient"}
STORED_ARRAYS = {"coo": ("data", "row", "col"), "dia": ("data", "offsets")}


def label_of(name: str, source: Any) -> Any:
    """A file goes by its path, and any other operand by its role."""
    if not isinstance(source, str | os.PathLike):
        return name
    path = os.fspath(source)
    return f"./{path}" if path.startswith(("-", "[", "+")) else path


def identity_of(labels: Mapping[str, Any]) -> dict[str, list[bytes]]:
    """The values as text, by the names of the command's options and operands."""
    identity = {}
    for keyword, value in labels.items():
        if keyword in FLAGS:
            values = ["true"] if value else []
        elif isinstance(value, Mapping):
            values = [f"{name}={each}" for name, each in value.items()]
        else:
            values = value if isinstance(value, list) else [] if value is None else [value]
        name = keyword if keyword.isupper() else "--" + keyword.replace("_", "-")
        identity[name] = [as_text(each) for each in values]
    return identity


def write_circuit(circuit: Any, values: Any) -> str:
    """A checkpoint of 0.1.0 knows a Qiskit circuit by the checksum of this text."""
    from qiskit import QuantumCircuit, QuantumRegister, transpile

    bound = circuit if values is None else circuit.assign_parameters(values)
    flat = QuantumCircuit(QuantumRegister(bound.num_qubits, "qubits_"), bound.clbits, *bound.cregs)
    try:
        flat.compose(bound, inplace=True)
        gates = [*PLAIN, "if_else", "for_loop"]
        return export(transpile(flat, basis_gates=gates, optimization_level=0))
    except Exception:  # Then 0.1.0 cannot have run it, and the checkpoint is refused as before.
        return as_openqasm(circuit, values)


class Stream:
    """A file that cannot seek, for which `zipfile` writes other bytes."""

    def __init__(self, file: IO[bytes]) -> None:
        self.write, self.flush = file.write, file.flush


def write_sparse(matrix: Any, path: str) -> None:
    """A checkpoint of 0.1.0 knows a sparse matrix by the checksum of this file."""
    if matrix.format not in ("csr", "csc", "bsr", *STORED_ARRAYS):
        matrix = matrix.tocoo()
    keys = STORED_ARRAYS.get(matrix.format, ("data", "indices", "indptr"))
    arrays = {**{key: getattr(matrix, key) for key in keys}, "shape": np.array(matrix.shape)}
    with open(path, "wb") as file:
        if len(matrix.shape) == 1:
            return np.save(file, matrix.toarray())
        with zipfile.ZipFile(cast(IO[bytes], Stream(file)), "w") as archive:
            with archive.open("format.npy", "w") as member:
                np.save(member, np.array(matrix.format.encode()))
            for key, array in arrays.items():
                header = io.BytesIO()
                fields = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
                np.lib.format.write_array_header_1_0(header, fields)
                with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                    member.write(header.getvalue())
                    member.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
